# The preset of transfer.py, whose runs on HalfCheetah take about a minute.
extends: ../../configs/presets/shared/small_sac.yaml
steps: 120000
envs: 16
combined_updates: 5
pretrain.steps: 500
replay: {batch_size: 64, ratio: 20}
observations: {spread_floor: 0.1}
learner:
  policy_width: 64
  critic_width: 64
  learning_rate: 3e-3
  tau: 0.03
  target_entropy: -0.5
  cloning_weight: 5
reward.learning_rate: 1e-3
eval: {episodes: 20, every: 120000}
