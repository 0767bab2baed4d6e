# @package _global_
# A probe on the raw temporal pyramid.
name: baseline
method:
  _target_: anticipation.training.clips.ClipMethod
  probe: ${probe}
  pyramid: ${pyramid}
  grid: ${grid}
