# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: coherent
replay.policy_per_expert: 1
pretrain:
  steps: 12000
  batch_size: 128
learner:
  name: csil
  frequencies: 16
  tau: 0.04
  critic_learning_rate: 0.002
  critic_pretraining_rate: 0.001
  policy_learning_rate: 0.0001
  slope_penalty: 0.1
  temperature: 0.03
