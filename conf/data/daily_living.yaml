# @package _global_
# Kataoka 2016's classes and backbone, for recordings that are laid out with a manifest.
defaults:
  - override /backbone: vgg16

data:
  _target_: anticipation.data.datasets.folder
  name: daily_living
  root: null
  skip_bad_labels: false

# Four activities are recognized, and every other task asks which of three will follow.
activities:
  recognition: [bend, sit, stand, walk]
  prediction: [read, meal, pc]
task:
  targets: ${oc.select:activities.${task.name},${activities.prediction}}
bayes:
  observed: ${activities.recognition}
