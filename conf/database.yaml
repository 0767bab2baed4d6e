defaults:
  - settings/hydra
  - _self_
  - data: folder

database: null
model: null
output: null
replace: false
cells: [] # filled from labels=FILE, subject=NAME and the like

hydra:
  run:
    dir: .
