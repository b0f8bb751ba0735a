# `fast` on tasks that played no part in its tuning. Each TASK needs an expert and its demonstrations:
#
#   ail expert --env TASK FLAGS --out RUN
#   ail demos record RUN --episodes 11 --out expert
#   ail sweep experiments/reference/scores/held-out.yaml --set 'tasks=[TASK]' --set demos.source=expert --out DIR
#   make docs ARGS='--store held-out DIR'
#
#   TASK                           FLAGS
#   dm_control/cartpole-swingup    --steps 60000
#   dm_control/finger-spin         --steps 60000
#   InvertedDoublePendulum-v5      --steps 50000
#   Swimmer-v5                     --steps 120000 --set learner.discount=0.999 --set learner.n_step=10
methods: [fast]
tasks: [Swimmer-v5]
seeds: [101, 102, 103]
population: 1  # so that each run's time is its own
settings:
  demos: {trajectories: 11, stride: 20}
