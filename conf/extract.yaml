# The settings of `train`, and how the recordings are divided among jobs.
defaults:
  - config
  - _self_

shards: 1 # parts of about equal work
shard: null # the part to extract, from 0; null runs a job for each
