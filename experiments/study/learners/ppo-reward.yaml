extends: expert
steps: 600000
envs: 8
replay.batch_size: 16
learner:
  name: ppo
  critic_width: 64
  activation: tanh
  discount: 0.997
  unroll: 128
  epochs: 10
  minibatches: 16
  learning_rate: 5e-4
eval.episodes: 50
