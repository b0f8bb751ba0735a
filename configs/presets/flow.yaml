# `steer`'s clone alone: flow matching on chunks of actions. It never steps the environment.
extends: steer
steps: 0
reward: constant
replay:
  ratio: 0
pretrain:
  evaluations: 10
learner:
  candidates: 1
