# AMP at a size that learns in minutes. Its settings were chosen on seeds below 10.
extends: amp
protocol: none
steps: 400000
envs: 16
demos: {trajectories: 25, stride: 1}
replay.batch_size: 64
learner:
  policy_width: 64
  critic_width: 64
  discount: 0.99
  learning_rate: 1.0e-3
  decay: 1
  unroll: 32
  epochs: 10
  minibatches: 8
  entropy_cost: 0
reward: {learning_rate: 3.0e-4, replay_capacity: 20000}
eval: {episodes: 20, every: 1000000}  # only at the end
