# The recipe on every task. It was tuned on seeds below 100.
methods: [fast]
tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
seeds: [101, 102, 103]
population: 1  # so that each run's time is its own
