# VGG-16's fc6, 4,096 features, as in Kataoka et al.
name: vgg16.tv_in1k
rate: 10.0
weights: null
size: null
precision: auto
hold: 1.0
