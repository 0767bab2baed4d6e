defaults:
  - settings/hydra
  - _self_

root: null
output: null # null is recordings.csv in the folder

hydra:
  run:
    dir: .
