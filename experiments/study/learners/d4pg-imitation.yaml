# At a rate of 1e-3 the agent learns to fall at once.
extends: ../../../configs/presets/shared/small_sac.yaml
steps: 100000
learner:
  name: d4pg
  discount: 0.97
  noise: 0.3
  support: 300
  n_step: 3
  learning_rate: 3e-4
  target_every: 25
