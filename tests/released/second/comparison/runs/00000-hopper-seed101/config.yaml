format_version: 1
env: hopper
env_kwargs: {}
time_limit: null
action_limit: null
method: clone
protocol: null
tuned_on: null
by_rule: []
seed: 101
steps: 0
planned_steps: 0
start_from: null
device: auto
kernels: auto
precision: auto
policy_lag: auto
envs: 5
combined_updates: 10
demos:
  source: bundled
  trajectories: 11
  stride: 20
  seed: 101
  actions: true
  expert_return: null
  mirror: null
observations:
  normalisation: fixed
  spread_floor: 0.2
  clip: 5.0
  columns: null
  velocities: true
  absorbing: true
  absorbing_distance: 10.0
replay:
  start: 1000
  capacity: 3000000
  batch_size: 128
  ratio: 0.0
  policy_per_expert: 3
pretrain:
  steps: 20
  learning_rate: 0.001
  batch_size: 256
learner:
  name: sac
  policy_depth: 2
  policy_width: 8
  critic_depth: 2
  critic_width: 8
  activation: relu
  layer_norm: true
  discount: 0.98
  decay: 1.0
  target_entropy: -0.5
  initial_temperature: 0.1
  learning_rate: 0.002
  tau: 0.04
  n_step: 4
  policy_every: 2
  cloning_weight: 3.0
reward:
  name: constant
  value: 1.0
inverse_model:
  enabled: false
  width: 128
  learning_rate: 0.001
eval:
  every: 1
  episodes: 50
  interim_episodes: 3
  action: mode
checkpoint:
  every: 20000
  keep: false
log:
  every: 1000
  tensorboard: false
  wandb: false
