# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: coherent
replay.policy_per_expert: 1
pretrain:
  steps: 12000
  batch_size: 128
learner: csil
learner.frequencies: 16
learner.tau: 0.04
learner.critic_learning_rate: 0.002
learner.critic_pretraining_rate: 0.001
learner.policy_learning_rate: 0.0003
learner.slope_penalty: 0.1
learner.temperature: 0.03
