# A row of the leaderboard. `make reference` writes it from its search.
extends: steer
tuned_on: '1'
reward: constant
