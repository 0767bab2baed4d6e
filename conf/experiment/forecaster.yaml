# @package _global_
# One causal model of all streams, the activities so far and the time of day.
defaults:
  - override /task: onset

name: forecaster
method: ${forecaster}
# It watches whole recordings, and averages over 0.3 s at the least.
backbone:
  rate: 5.0
