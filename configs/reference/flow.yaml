# A row of the leaderboard. `make reference` writes it from its search.
extends: flow
tuned_on: '1'
pretrain.learning_rate: 0.0005
