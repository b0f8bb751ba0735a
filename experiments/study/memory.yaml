# SAC with and without memory, on HalfCheetah with its velocities hidden.
methods:
  plain: light.yaml
  recurrent:
    preset: light.yaml
    learner: {name: recurrent_sac, sequence: 4, burn_in: 4}
tasks: [halfcheetah]
seeds: [1, 2, 3]
population: 3
settings:
  observations.velocities: off
  reward.inputs: sas
