# @package _global_
# Recognition from improved dense trajectories.
defaults:
  - st_cnn_idt

name: idt
recognizer:
  features: [idt, traj]
