# Inception-v3, 2,048 features.
name: inception_v3.tv_in1k
rate: 10.0
weights: null
size: null
precision: auto
hold: 1.0
