# The default on the five locomotion tasks:
#
#   ail sweep experiments/reference/scores/fast.yaml --out DIR/float32
#   ail sweep experiments/reference/scores/bfloat16.yaml --out DIR/bfloat16
#   make docs ARGS='--store fast DIR/float32 --store bfloat16 DIR/bfloat16'
tasks: [halfcheetah, walker2d, ant, hopper, humanoid]
seeds: [101, 102, 103]  # and --set tasks=walker2d --set 'seeds=[104, 105]'
methods:
  fast: fast
