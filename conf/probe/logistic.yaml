_target_: anticipation.training.probes.ProbeSettings
name: logistic
k: 5
weights: distance
c: 1.0
