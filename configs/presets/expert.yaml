# SAC on the task's true reward, which `ail expert` runs. The networks are small and the updates
# few, to suit one core. At seed 0, each task's section made its bundled expert.
by_rule:  # these take other values where actions are discrete, which docs/discrete.md gives
  - steps
  - learner.policy_width
  - learner.critic_width
  - learner.discount
  - learner.n_step
  - learner.target_entropy
envs: 10
combined_updates: 1
demos:
  source: none
reward: task
observations:
  normalisation: online
  spread_floor: 0.05
  clip: 10
  absorbing: false
replay:
  start: 10000
  batch_size: 128
  ratio: 64
learner:
  policy_width: 128
  critic_width: 256
  layer_norm: true
  discount: 0.99
  target_entropy: -1
  initial_temperature: 0.2
  learning_rate: 1.0e-3
  decay: 1
  tau: 0.02
  policy_every: 2
eval:
  episodes: 10
checkpoint:
  every: 50000
log:
  every: 5000

tasks:
  # At a discount of 0.99 Hopper runs faster, but its sampled actions make it fall.
  hopper:
    steps: 400000
    combined_updates: 10
    replay: {start: 5000, ratio: 128}
    learner: {policy_width: 64, critic_width: 128, discount: 0.993}
  halfcheetah:
    steps: 500000
    combined_updates: 10
    observations: {normalisation: none, spread_floor: 0, clip: none}
    replay: {ratio: 128}
    learner: {layer_norm: false, discount: 0.98, tau: 0.01}
  walker2d:
    steps: 600000
  ant:
    steps: 175000
    planned_steps: 600000
    observations: {columns: 27}  # the rest are zero
    learner: {discount: 0.98, initial_temperature: 0.05}
  # At a discount of 0.99 Humanoid learns to stand still.
  humanoid:
    steps: 700000
    planned_steps: 1600000
    envs: 16
    combined_updates: 8
    observations: {columns: 45}  # positions and velocities
    replay: {capacity: 400000}
    learner:
      critic_width: 192
      discount: 0.97
      n_step: 3
      target_entropy: -0.5
      initial_temperature: 0.1
