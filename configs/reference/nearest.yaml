# A row of the leaderboard. `make reference` writes it from its search.
extends: nearest
tuned_on: '1'
