# The other probes take their defaults from here.
_target_: anticipation.training.probes.ProbeSettings
name: svm_rbf
k: 5 # neighbours, for knn
weights: distance # or uniform, for knn
c: 1.0 # the inverse strength of regularisation, for the SVMs and logistic
