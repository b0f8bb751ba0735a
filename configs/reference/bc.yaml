# A row of the leaderboard. `make reference` writes it from its search.
extends: bc
tuned_on: '1'
pretrain.steps: 500
tasks:
  pusht:
    chunk: 8
    observations.goal: true
    learner.policy_width: 256
    pretrain.decay: 1
    learner.policy_depth: 3
    pretrain.learning_rate: 0.002
    pretrain.steps: 3000
  door-human:
    chunk: 8
    observations.goal: true
    learner.policy_width: 256
    pretrain.decay: 1
    learner.policy_depth: 3
    pretrain.learning_rate: 0.002
    pretrain.steps: 3000
