# @package _global_
# Recognition from the mean embedding of a few frames, whatever their order.
defaults:
  - st_cnn_idt

name: frame_cnn
recognizer:
  features: [cnn]
