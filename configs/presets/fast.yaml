steps: 80000
envs: 10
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
  initial_temperature: 0.1
  learning_rate: 1.0e-3
  decay: 1
  policy_every: 2
  cloning_weight: 10
reward:
  learning_rate: 3.0e-4
eval:
  episodes: 10
