# @package _global_
# Rotondo 2019's classes, backbone and split, for recordings that are laid out with a manifest.
defaults:
  - override /backbone: googlenet

data:
  _target_: anticipation.data.datasets.folder
  name: stanford_ecm
  root: null
  skip_bad_labels: false

split: random
backbone:
  rate: 30.0
task:
  targets:
    - bicycling
    - playing_with_children
    - walking
    - strolling
    - food_preparation
    - talking_standing
    - talking_sitting
    - sitting_tasks
    - shopping
