# @package _global_
# A probe on the embeddings of Rotondo's Siamese 1D CNN.
defaults:
  - baseline

name: siamese_cnn
method:
  siamese: ${siamese}
siamese:
  architecture: cnn
