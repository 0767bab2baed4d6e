# @package pyramid
_target_: anticipation.features.windows.Pyramid
window: 2.1333333333333333 # 64 frames at 30 Hz
levels: 3
pool: mean # or max
