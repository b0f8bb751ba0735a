# The default on Push-T from people's episodes, with its controls:
#
#   ail sweep experiments/reference/scores/pusht.yaml --out DIR
#   make docs ARGS='--store pusht DIR'
tasks: [pusht]
seeds: [101, 102, 103]
methods:
  steer-20: {preset: auto, demos.trajectories: 20}
  steer-50: {preset: auto, demos.trajectories: 50}
  steer-206: auto
  constant-20: {preset: steer, reward: constant, demos.trajectories: 20}
  flow-20: {preset: flow, demos.trajectories: 20}
  flow-50: {preset: flow, demos.trajectories: 50}
  flow-206: flow
  nearest-20: {preset: nearest, demos.trajectories: 20}
  nearest-206: nearest
settings:
  eval.episodes: 200
  pretrain.evaluations: 0
