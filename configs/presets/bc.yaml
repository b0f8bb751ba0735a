# A control: `fast`'s policy, trained by behaviour cloning alone. It never steps the environment.
extends: fast
steps: 0
reward: constant
replay:
  ratio: 0
pretrain:
  steps: 500
  evaluations: 10
