# The recipe, unchanged, on other demonstrations. Set `tasks` and `demos.source` for each.
extends: fast.yaml
tasks: [hopper]
seeds: [101, 102, 103]
