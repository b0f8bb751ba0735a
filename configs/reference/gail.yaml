# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward.function: gail
reward.regularisers: spectral_norm
