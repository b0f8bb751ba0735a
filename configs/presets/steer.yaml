# Our recipe for handling objects, and for people's demonstrations. docs/methods/steer.md explains it.
by_rule:  # worked out from the task and its demonstrations, unless you set them
  - steps
  - chunk
  - observations.columns
  - observations.spread_floor
  - observations.clip
  - pretrain.steps
  - replay.start
  - replay.capacity
  - replay.ratio
  - replay.policy_per_expert
  - learner.discount
  - learner.noise
envs: 50
combined_updates: 16
observations:
  clip: 6
  goal: true
replay:
  batch_size: 128
pretrain:
  steps: 10000
  learning_rate: 2.0e-3
  decay: 1
  batch_size: 128
  evaluations: 1
learner:
  name: steer
  decay: 0.95
reward:
  function: gail
  inputs: s
  depth: 2
  width: 128
  learning_rate: 5.0e-4
  decay: 0.95
  regularisers: [instance_noise]
eval:
  episodes: 100
  interim_episodes: 20
checkpoint:
  every: 200000
log:
  every: 10000
