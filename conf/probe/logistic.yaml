defaults:
  - svm_rbf

name: logistic
