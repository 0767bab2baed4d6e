defaults:
  - svm_rbf

name: auto
