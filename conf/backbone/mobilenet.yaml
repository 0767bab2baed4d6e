# MobileNetV3-Large, 1,280 features: the fastest of the presets.
name: mobilenetv3_large_100.ra_in1k
rate: 10.0
weights: null
size: null
precision: auto
hold: 1.0
