# The table that a paper needs: methods × tasks × seeds × number of demonstrations.
methods: [best, dac, gail, airl, fairl, sqil, pwil, bc]
tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
seeds: [0, 1, 2, 3, 4]
space:
  demos.trajectories: [1, 4, 11]
