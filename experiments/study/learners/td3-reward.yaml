extends: expert
steps: 400000
learner:
  name: td3
  layer_norm: off
  discount: 0.99
  decay: 0.9
  policy_learning_rate: 1e-3
  critic_learning_rate: 1e-3
  tau: 0.02
  target_noise: 0.1
  n_step: 3
eval.episodes: 50
