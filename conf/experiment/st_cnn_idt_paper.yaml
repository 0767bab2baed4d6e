# @package _global_
# The recognizer exactly as Kataoka describes it: VGG-16's fc6, bags of 4,000 words, and plain concatenation.
defaults:
  - st_cnn_idt
  - override /backbone: vgg16

name: st_cnn_idt_paper
recognizer:
  features: [st_cnn, idt]
  encoding: words
  fusion: equal
