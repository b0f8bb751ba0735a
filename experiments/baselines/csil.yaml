# CSIL at a size that learns in minutes. Its settings were chosen on seeds below 10.
extends: csil
steps: 10000
envs: 10
combined_updates: 10
demos.trajectories: 25
observations.normalisation: fixed
replay: {start: 1000, batch_size: 128, ratio: 128}
pretrain: {steps: 12000, batch_size: 128}
learner:
  policy_width: 64
  critic_width: 64
  activation: relu
  frequencies: 16
  decay: 1
eval: {episodes: 20, every: 1000000}  # only at the end

tasks:
  ant:
    observations.columns: 27
  hopper:
    steps: 35000
    pretrain.steps: 6000
    learner:
      discount: 0.97
      temperature: 0.03
      policy_learning_rate: 1.0e-4
      critic_learning_rate: 2.0e-3
      critic_pretraining_rate: 1.0e-3
      tau: 0.05
      slope_penalty: 0.1
