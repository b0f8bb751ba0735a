# The best candidate of experiments/reference/search.yaml.
extends: gaifo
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
envs: 16
replay.batch_size: 64
learner.discount: 0.99
learner.learning_rate: 0.001
learner.epochs: 10
learner.minibatches: 8
learner.entropy_cost: 0
reward.replay_capacity: 20000
reward.regularisers:
  gradient_penalty:
    at: expert
    target: 0
    weight: 0.7
learner.unroll: 32
reward.learning_rate: 0.001
