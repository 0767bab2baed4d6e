# @package recognizer
_target_: anticipation.training.recognition.RecognizerMethod
features: [st_cnn, change, idt, traj] # also cnn, and single descriptors such as hog or cohog
frames: 8
encoding: fisher # or words
words: 4000
gaussians: 64
fusion: learned # or equal
trajectories:
  _target_: anticipation.features.trajectories.Trajectories
  rate: 30.0
  stabilize: true
  descriptors: [hog, hof, mbhx, mbhy, cohog, ecohog]
  tracks_per_second: 300
  max_side: 640
