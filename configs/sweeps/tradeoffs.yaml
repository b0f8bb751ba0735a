# The study's sweep over what trades score against time, on top of its main one.
extends: main
trials: 10000
settings:
  envs: 1  # with more, updates would fall due together whatever combined_updates is
space:
  replay.batch_size: [64, 128, 256, 512, 1024]
  replay.ratio: [64, 128, 256, 512, 1024]
  reward.updates: [1, 2]
  combined_updates: [1, 2, 4, 8, 16, 32, 64]
