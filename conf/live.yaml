defaults:
  - settings/hydra
  - _self_

model: null
cells: [] # filled from STREAM=SOURCE and the like
without: []
every: 0.5
patience: 0.25
speed: 1.0
view: auto
false_alarms: null # for a forecaster; null is what it was trained for
database: null

hydra:
  run:
    dir: .
