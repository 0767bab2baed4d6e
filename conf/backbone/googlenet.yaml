# GoogLeNet's pool5, 1,024 features, as in Rotondo et al. The weights are torchvision's.
name: googlenet
rate: 10.0
weights: null
size: null
precision: auto
hold: 1.0
