# @package siamese
_target_: anticipation.training.clips.SiameseSettings
architecture: cnn
hidden: [4000, 3000] # the MLP's layers
dropout: 0.2 # between the MLP's layers
sampler: clips # every pair among a few clips; `paper` draws the paper's balanced pairs
batch_clips: 24 # Unknown clips in a batch of `clips`, and as many Activity clips
batch_pairs: 249 # pairs in a batch of `paper`
margin: 1.0
loss: squared # `roots` is the form that the paper prints
learning_rate: 0.001
decay: 0.95 # per epoch
patience: 3 # epochs without a better validation loss
