# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: pwil
reward.sharpness: 2.5
