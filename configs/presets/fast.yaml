# Our recipe for the least time to the expert's level, tuned on Hopper. docs/method.md explains it.
steps: 60000
envs: 2
combined_updates: 10
replay:
  start: 1000
  batch_size: 128
  ratio: 128
  policy_per_expert: 3
pretrain:
  steps: 2000
  learning_rate: 1.0e-3
learner:
  policy_width: 64
  critic_width: 64
  layer_norm: true
  discount: 0.99
  target_entropy: 0
  initial_temperature: 0.1
  learning_rate: 1.0e-3
  decay: 1
  tau: 0.02
  policy_every: 2
reward:
  learning_rate: 3.0e-4
  decay: 1
