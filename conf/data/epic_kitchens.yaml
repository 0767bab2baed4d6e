# @package _global_
# EPIC-KITCHENS-100's action anticipation. `root` holds the official annotation files.
defaults:
  - override /task: onset

data:
  _target_: anticipation.data.datasets.epic_kitchens
  root: null
  media: null # folders of videos or of ready-made features, such as [/videos,/features/rgb]; null looks in root
  allow_missing: false # go on when a stream lacks some of the videos

leads: [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
grid: false
