extends: gail
protocol: none
steps: 500000
envs: 16
replay.batch_size: 64
learner:
  policy_width: 64
  critic_width: 64
  discount: 0.99
  decay: 1
  unroll: 32
  epochs: 10
  minibatches: 8
  entropy_cost: 0
  learning_rate: 1e-3
reward:
  regularisers: spectral_norm
  learning_rate: 3e-4
  replay_capacity: 20000
