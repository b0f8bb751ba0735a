# What `make sweep` runs: three of the choices that matter most, in about ten minutes on two cores.
methods: [fast]
tasks: [hopper]
seeds: [0, 1, 2]
settings:
  steps: 25000
  eval: {every: 5000, episodes: 10}
space:
  reward.function: [airl, gail]
  observations.absorbing: [on, off]
  reward.regularisers: [spectral_norm, none]
