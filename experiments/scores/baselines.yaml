# The published methods beside the recipe, all at a tenth of the study's million steps.
extends: fast.yaml
methods: [fast, best, dac, gail, sqil, pwil]
tasks: [hopper, halfcheetah]
seeds: [101, 102, 103]
settings:
  steps: 100000
