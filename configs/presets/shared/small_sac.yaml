# What `frozen` and `recurrent` have in common: a small SAC, with a section for each of our tasks.
# Any other environment gets Hopper's settings. `frozen` has no demonstrations for `fast`'s rules.
steps: 60000
envs: 2
combined_updates: 10
replay:
  start: 1000
  batch_size: 128
  ratio: 128
  policy_per_expert: 3
pretrain:
  steps: 2000
  learning_rate: 1.0e-3
learner:
  policy_width: 64
  critic_width: 64
  layer_norm: true
  discount: 0.99
  target_entropy: 0
  initial_temperature: 0.1
  learning_rate: 1.0e-3
  decay: 1
  tau: 0.02
  policy_every: 2
reward:
  learning_rate: 3.0e-4
  decay: 1
eval:
  interim_episodes: 5

tasks:
  humanoid:
    steps: 400000
    envs: 20
    observations: {columns: 45, spread_floor: 0.05, clip: 5, absorbing_distance: 30}
    replay: {ratio: 64}
    learner: &larger
      policy_width: 128
      critic_width: 128
      discount: 0.97
      target_entropy: -0.5
      cloning_weight: 5
      n_step: 3
  halfcheetah:
    steps: 320000
    envs: 10
    observations: {spread_floor: 0.5, clip: 5}
    replay: {ratio: 64}
    learner: {<<: *larger, cloning_weight: 3, target_entropy: -2, learning_rate: 2.5e-3, tau: 0.05}
  walker2d:
    steps: 280000
    envs: 10
    replay: {ratio: 64}
    learner: {<<: *larger, cloning_weight: 10, discount: 0.99, n_step: 5}
    reward: {learning_rate: 1.0e-3}
  ant:
    steps: 360000
    envs: 10
    observations: {columns: 27, spread_floor: 0.5, clip: 5, absorbing_distance: 10}
    replay: {ratio: 64}
    learner:
      <<: *larger
      cloning_weight: 30
      discount: 0.98
      n_step: 5
      target_entropy: -2
      learning_rate: 2.5e-3
      tau: 0.05
    reward: {learning_rate: 1.0e-3, replay_capacity: 40000}
  door: &hand
    steps: 100000
    envs: 10
    observations: {spread_floor: 0.05, clip: 5}
    replay: {ratio: 64}
    learner: *larger
  hammer: *hand
  pen: *hand
