# @package _global_
# Kataoka's naive Bayes, on labels alone.
defaults:
  - override /task: next_activity
  - override /data: daily_demo

name: bayes
method: ${bayes}
