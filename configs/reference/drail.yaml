# A row of the leaderboard. `make reference` writes it from its search.
extends: drail
tuned_on: '1'
reward.width: 64
