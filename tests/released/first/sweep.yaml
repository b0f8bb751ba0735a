methods: [tiny.yaml]
tasks: [hopper]
seeds: [0]
space:
  learner.tau: [0.01, 0.05]
