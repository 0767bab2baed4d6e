defaults:
  - svm_rbf

name: svm_linear
