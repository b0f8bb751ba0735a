extends: ../../../configs/presets/shared/small_sac.yaml
steps: 100000
learner:
  name: td3
  discount: 0.98
  noise: 0.3
  critic_learning_rate: 1e-3
  tau: 0.02
