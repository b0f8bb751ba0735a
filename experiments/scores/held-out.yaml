# The recipe on tasks that played no part in its tuning. Set `tasks` and `demos.source` for each.
extends: fast.yaml
tasks: [Swimmer-v5]
settings:
  demos: {trajectories: 11, stride: 20}
