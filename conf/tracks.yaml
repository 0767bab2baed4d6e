defaults:
  - settings/hydra
  - settings/recognizer
  - _self_

cells: [] # filled from video=FILE and the like
output: tracks.mp4
seconds: 10.0

hydra:
  run:
    dir: .
