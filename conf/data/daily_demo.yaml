# @package _global_
# A generated room after Kataoka's, made on first use in `root` or else in the cache.
data:
  _target_: anticipation.data.datasets.daily_demo
  root: null
  people: 6

backbone:
  size: 128 # the frames are no larger
task:
  targets: [read, meal, pc]
bayes:
  observed: [bend, sit, stand, walk]
