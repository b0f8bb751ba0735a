# IQ-Learn (Garg et al., 2021), with its authors' settings. It needs whole trajectories.
steps: 500000
demos:
  stride: 1
observations:
  normalisation: none
  absorbing: false
replay:
  start: 1280
  batch_size: 512
  ratio: 512
  policy_per_expert: 1
learner:
  name: iq_learn
  discount: 0.99
reward: none

tasks:
  hopper: {learner: {value_term: v0}}
  walker2d: {learner: {value_term: v0}}
  ant: {learner: {temperature: 0.001}}
  humanoid: {learner: {value_term: v0, temperature: 0.3}}
