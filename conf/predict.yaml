# A data preset may pick a task and a backbone, so both come before it. The model's own are used.
defaults:
  - settings/hydra
  - _self_
  - task: transition
  - backbone: mobilenet
  - data: folder

model: null
output: null
cells: [] # filled from STREAM=FILE and the like
without: []
every: 0.5
timelines: 6
draw: false
threshold: null # 0.5
horizon: null # 10 seconds
false_alarms: null # for a forecaster; null is what it was trained for
cache_dir: null

hydra:
  run:
    dir: .
