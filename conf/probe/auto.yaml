_target_: anticipation.training.probes.ProbeSettings
name: auto
k: 5
weights: distance
c: 1.0
