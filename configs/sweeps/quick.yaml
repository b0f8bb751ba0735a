# What `make sweep` runs: three choices that matter in `study`, in under ten minutes on two cores.
methods: [fast]
tasks: [hopper]
seeds: [0, 1, 2]
settings:
  eval.interim_episodes: 10
space:
  reward.function: [airl, gail]
  observations.absorbing: [on, off]
  observations.normalisation: [fixed, none]
