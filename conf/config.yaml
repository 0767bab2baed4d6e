# The settings of `train` and `extract`. A later entry of this list overrides an earlier one,
# so a data preset may pick a task and a backbone, and an experiment may pick anything.
defaults:
  - _self_
  - settings/hydra
  - settings/pyramid
  - settings/siamese
  - settings/recognizer
  - settings/bayes
  - settings/forecaster
  - task: transition
  - probe: svm_rbf
  - backbone: mobilenet
  - logger: csv
  - data: demo

modalities: null # such as [video,acceleration]; null is every stream
split: auto # auto, subject, recording, time, random or none
leads: [0, 0.25, 0.5, 1, 1.5, 2] # held-out examples are also scored at these leads
grid: true # also score all twelve of Rotondo's probes, for description
seed: 0
cache_dir: null # null is the user's cache folder
pack_backbone: false # put the image network's weights in the saved model

# Passed to Lightning's Trainer, as is any other trainer.KEY.
trainer:
  max_epochs: 20
  accelerator: auto
  devices: 1
  strategy: auto
  precision: 32-true
