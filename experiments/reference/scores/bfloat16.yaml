# The default with its products in bfloat16. fast.yaml has the commands.
tasks: [hopper, halfcheetah]
seeds: [101, 102, 103]
methods:
  fast in bfloat16: {preset: fast, precision: bfloat16}
