# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
pretrain.steps: 0
pretrain.learning_rate: 0.0001
replay.policy_per_expert: none
reward.width: 128
reward.depth: 2
