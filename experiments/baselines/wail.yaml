# WAIL at a size that learns in minutes. Its settings were chosen on seeds below 10.
extends: wail
protocol: none
steps: 50000
envs: 4
combined_updates: 12
demos: {trajectories: 25, stride: 1}
replay: {start: 1000, batch_size: 128, ratio: 128, policy_per_expert: 3}
learner:
  policy_width: 64
  critic_width: 64
  layer_norm: true
  discount: 0.99
  target_entropy: -1
  initial_temperature: 0.1
  learning_rate: 1.0e-3
  decay: 1
  tau: 0.02
  n_step: 3
  policy_every: 2
reward: {learning_rate: 1.0e-3, decay: 1}
eval: {episodes: 20, every: 1000000}  # only at the end
