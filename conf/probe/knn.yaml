_target_: anticipation.training.probes.ProbeSettings
name: knn
k: 5
weights: distance
c: 1.0
