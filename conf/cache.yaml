defaults:
  - settings/hydra
  - _self_

cache_dir: null
clear: false

hydra:
  run:
    dir: .
