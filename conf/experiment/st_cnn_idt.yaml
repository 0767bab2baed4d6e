# @package _global_
# Kataoka's recognizer: frames in time order, with improved dense trajectories.
defaults:
  - override /task: recognition

name: st_cnn_idt
method: ${recognizer}
