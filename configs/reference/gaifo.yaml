# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
demos.actions: false
reward.inputs: ss
reward.function: gail
reward.regularisers: none
reward.learning_rate: 0.0001
