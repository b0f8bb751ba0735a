# The first release's recipe on every task. It was tuned on seeds below 100.
methods: [fast-1]
tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
seeds: [101, 102, 103, 104, 105]
population: 1  # so that each run's time is its own
settings:
  eval.episodes: 20
