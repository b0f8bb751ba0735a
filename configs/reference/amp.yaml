# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
demos.actions: false
reward.inputs: ss
reward.objective: least_squares
reward.function: amp
reward.regularisers:
  gradient_penalty:
    at: expert
    target: 0
    weight: 0.5
  output_decay:
    weight: 0.05
reward.learning_rate: 0.0003
