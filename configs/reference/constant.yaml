# A row of the leaderboard. `make reference` writes it from its search.
extends: constant
tuned_on: '1'
reward.value: 0.1
