_target_: anticipation.training.probes.ProbeSettings
name: svm_rbf
k: 5
weights: distance
c: 1.0
