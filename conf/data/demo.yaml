# Generated on first use, in `root` or else in the cache.
_target_: anticipation.data.datasets.demo
root: null
people: 6
