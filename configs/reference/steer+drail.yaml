# A row of the leaderboard. `make reference` writes it from its search.
extends: steer
tuned_on: '1'
reward: drail
reward.width: 64
reward.learning_rate: 0.0005
