# fast-1, unchanged, on other demonstrations. Set `tasks` and `demos.source` for each.
extends: fast-1.yaml
tasks: [hopper]
seeds: [101, 102, 103]
