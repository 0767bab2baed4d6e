# @package _global_
bayes:
  _target_: anticipation.training.bayes.BayesMethod
  attributes: [time_of_day, previous, current] # also previous_N, weekday, time_since, or a column of the labels
  observed: null # the activities that are told apart as previous and current; null is all
  day_parts: [5, 11, 18] # the hours at which morning, daytime and night begin
  alpha: 1.0 # Laplace smoothing
  threshold: 0.8

chain:
  window: 2.0 # seconds that the recognizer looks back
  rate: 2.0 # tags per second
  smoothing: null # seconds; null picks it on inner folds
