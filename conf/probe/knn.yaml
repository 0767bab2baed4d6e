defaults:
  - svm_rbf

name: knn
