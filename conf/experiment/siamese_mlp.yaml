# @package _global_
# A probe on the embeddings of Rotondo's Siamese MLP.
defaults:
  - baseline

name: siamese_mlp
method:
  siamese: ${siamese}
siamese:
  architecture: mlp
