defaults:
  - settings/hydra
  - _self_

entity: null
project: anticipation

hydra:
  run:
    dir: .
