# The best candidate of experiments/reference/search.yaml.
extends: sqil
tuned_on: '1'
by_rule:
- observations.columns
- observations.spread_floor
- observations.absorbing_distance
- learner.policy_width
- learner.critic_width
observations.normalisation: fixed
observations.clip: 5
learner.decay: 1
envs: 10
combined_updates: 10
replay.start: 1000
replay.batch_size: 128
replay.ratio: 64
learner.layer_norm: true
learner.tau: 0.04
learner.initial_temperature: 0.1
learner.learning_rate: 0.002
learner.policy_every: 2
learner.target_entropy: -1
learner.discount: 0.99
