_target_: anticipation.data.datasets.folder
root: null
skip_bad_labels: false
