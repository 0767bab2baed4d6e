# @package _global_
# Recognition from the embeddings of a few frames, in time order.
defaults:
  - st_cnn_idt

name: st_cnn
recognizer:
  features: [st_cnn, change]
