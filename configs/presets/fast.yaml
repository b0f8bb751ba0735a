# Our recipe for the least time to the expert's level, on any task. docs/methods/fast.md explains it.
by_rule:  # worked out from the task and its demonstrations, unless you set them
  - steps
  - envs
  - policy_lag
  - observations.columns
  - observations.spread_floor
  - observations.clip
  - observations.absorbing_distance
  - learner.policy_width
  - learner.critic_width
  - learner.discount
  - learner.n_step
  - learner.target_entropy
  - learner.cloning_weight
  - reward.inputs
  - reward.learning_rate
  - inverse_model.enabled
steps: 45000
envs: 5
combined_updates: 10
observations:
  clip: 5
replay:
  start: 1000
  batch_size: 128
  ratio: 64
  policy_per_expert: 3
pretrain:
  steps: 2000
  learning_rate: 1.0e-3
learner:
  policy_width: 64
  critic_width: 64
  layer_norm: true
  discount: 0.98
  n_step: 4
  target_entropy: -0.5
  initial_temperature: 0.1
  learning_rate: 2.0e-3
  decay: 1
  tau: 0.04
  policy_every: 2
reward:
  learning_rate: 1.0e-3
  decay: 1
eval:
  interim_episodes: 3
