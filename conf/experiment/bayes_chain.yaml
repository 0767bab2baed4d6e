# @package _global_
# Kataoka's whole chain: recognizer, smoothed tags, segments, naive Bayes.
defaults:
  - override /task: onset
  - override /probe: logistic
  - override /data: daily_demo

name: bayes_chain
method:
  _target_: anticipation.training.chain.ChainMethod
  bayes: ${bayes}
  window: ${chain.window}
  rate: ${chain.rate}
  smoothing: ${chain.smoothing}
  with_video: ${recognizer}
  without_video:
    _target_: anticipation.training.window_probe.WindowProbe
    probe: ${probe}
    pyramid: ${pyramid}
