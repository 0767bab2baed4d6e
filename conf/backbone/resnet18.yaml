# ResNet-18, 512 features.
name: resnet18.a1_in1k
rate: 10.0
weights: null
size: null
precision: auto
hold: 1.0
