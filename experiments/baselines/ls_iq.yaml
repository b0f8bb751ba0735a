# LS-IQ at a size that learns in minutes. Its settings were chosen on seeds below 10.
extends: ls_iq
steps: 50000
envs: 10
combined_updates: 10
demos.trajectories: 25
observations.normalisation: fixed
replay: {start: 1000, batch_size: 128, ratio: 128}
learner:
  policy_width: 64
  critic_width: 64
  layer_norm: true
  discount: 0.9
  temperature: 0.2
  policy_learning_rate: 2.0e-4
  critic_learning_rate: 3.0e-3
  decay: 1
  tau: 0.02
  policy_start: 0
  lasting_termination: true
eval: {episodes: 20, every: 1000000}  # only at the end

tasks:
  halfcheetah:
    steps: 100000
    learner: {policy_width: 128, critic_width: 128, temperature: 0.1}
