defaults:
  - settings/hydra
  - _self_

runs: outputs

hydra:
  run:
    dir: .
