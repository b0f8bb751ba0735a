# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward.regularisers:
  gradient_penalty:
    target: 1
    weight: 1
