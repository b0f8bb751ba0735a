# LS-IQ (Al-Hafez et al., 2023), with the settings that its authors launch. It needs whole trajectories.
steps: 1500000
demos:
  stride: 1
observations:
  normalisation: none
  absorbing: false
replay:
  start: 10000
  batch_size: 512
  ratio: 512
  policy_per_expert: 1
learner:
  name: ls_iq
  discount: 0.99
  temperature: 0.001
  policy_start: 5000
reward: none

tasks:
  humanoid: {learner: {temperature: 0.1}}
