# A data preset may pick a task and a backbone, so both come before it.
defaults:
  - settings/hydra
  - _self_
  - task: transition
  - backbone: mobilenet
  - data: folder

recordings: []
timelines: 4
at: null
window: 40.0
output: null
split: auto
cache_dir: null

hydra:
  run:
    dir: .
