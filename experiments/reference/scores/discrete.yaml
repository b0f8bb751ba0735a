# The default and its controls on a task with discrete actions. `experiments/discrete.sh DIR`
# trains the experts and runs this on each task. Then:
#
#   make docs ARGS='--store discrete DIR/sweeps'
tasks: [CartPole-v1]
seeds: [101, 102, 103]
methods:
  fast: auto
  constant: constant
  bc: bc
