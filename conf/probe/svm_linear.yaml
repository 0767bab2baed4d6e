_target_: anticipation.training.probes.ProbeSettings
name: svm_linear
k: 5
weights: distance
c: 1.0
