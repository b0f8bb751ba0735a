# SAC on the task's true reward, which `ail expert` runs.
steps: 400000
envs: 10
combined_updates: 10
demos:
  source: none
reward:
  name: task
observations:
  normalisation: online
  spread_floor: 0.05
  clip: 10
  absorbing: false
replay:
  start: 5000
  batch_size: 128
  ratio: 128
learner:
  policy_width: 64
  critic_width: 128
  layer_norm: true
  discount: 0.99
  initial_temperature: 0.2
  learning_rate: 1.0e-3
  decay: 1
  policy_every: 2
eval:
  episodes: 10
checkpoint:
  every: 50000
log:
  every: 5000
