# The published methods beside fast-1, all at a tenth of the study's million steps.
extends: fast-1.yaml
methods: [fast-1, best, dac, gail, sqil, pwil]
tasks: [hopper, halfcheetah]
seeds: [101, 102, 103]
settings:
  steps: 100000
