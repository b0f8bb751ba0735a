# CSIL (Watson et al., 2023), with its authors' settings. It needs whole trajectories.
steps: 250000
demos:
  stride: 1
observations:
  normalisation: none
  absorbing: false
replay:
  start: 1000
  batch_size: 512
  ratio: 512
  policy_per_expert: 1
pretrain:
  steps: 30000  # 25,000 of cloning, then 5,000 for the critic
  learning_rate: 1.0e-3
learner:
  name: csil
  activation: elu
  layer_norm: true
  discount: 0.99
  policy_learning_rate: 3.0e-4
reward: coherent
