# DINOv2-small, 384 features. At its own size, 518, a frame has five times the patches.
name: vit_small_patch14_dinov2.lvd142m
rate: 10.0
weights: null
size: 224
precision: auto
hold: 1.0
