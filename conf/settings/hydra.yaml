# @package _global_
defaults:
  - override /hydra/job_logging: none

hydra:
  # A job makes its own folder inside these, named after its settings, so that running it again finds it.
  run:
    dir: outputs
  sweep:
    dir: outputs/sweep
    subdir: ""
  output_subdir: null
  job:
    chdir: false
  # Hydra would print every library's notes, down to each HTTP request.
  hydra_logging:
    root:
      level: WARNING
    loggers:
      hydra:
        level: INFO
      hydra_plugins:
        level: INFO
