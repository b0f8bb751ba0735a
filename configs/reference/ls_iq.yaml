# The best candidate of experiments/reference/search.yaml.
extends: ls_iq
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
learner.tau: 0.02
learner.policy_learning_rate: 0.0002
learner.critic_learning_rate: 0.003
learner.policy_start: 0
learner.lasting_termination: true
learner.discount: 0.97
learner.policy_term: q
learner.expert_target: bootstrap
learner.temperature: 0.05
