# SAC on the task's true reward, which `ail expert` runs. The networks are small and the updates
# few, to suit one core. Only Hopper's settings have been tuned.
steps: 1000000
envs: 20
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
  start: 5000
  batch_size: 128
  ratio: 64
learner:
  policy_width: 128
  critic_width: 128
  layer_norm: true
  discount: 0.99
  initial_temperature: 0.2
  learning_rate: 1.0e-3
  decay: 1
  policy_every: 2
eval:
  episodes: 10
checkpoint:
  every: 50000
log:
  every: 5000

tasks:
  # At the settings above Hopper runs faster, but its sampled actions make it fall.
  hopper:
    steps: 400000
    envs: 10
    combined_updates: 10
    replay: {ratio: 128}
    learner: {policy_width: 64, discount: 0.993, target_entropy: -1, tau: 0.02}
  ant:
    observations: {columns: 27}  # the rest are zero
  humanoid:
    observations: {columns: 45}  # positions and velocities
