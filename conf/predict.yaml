defaults:
  - settings/hydra
  - _self_
  - data: folder

model: null
output: null
cells: [] # filled from STREAM=FILE and the like
without: []
every: 0.5
timelines: 6
draw: false
threshold: 0.5
horizon: 10.0
cache_dir: null

hydra:
  run:
    dir: .
