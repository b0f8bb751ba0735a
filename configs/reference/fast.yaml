# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
tasks:
  pusht:
    chunk: 8
    observations.goal: true
    learner.policy_width: 256
    pretrain.decay: 1
    steps: 900000
    envs: 50
    pretrain.steps: 10000
    replay.start: 10000
    replay.ratio: 8
    learner.critic_width: 128
    learner.discount: 0.99
    learner.n_step: 1
    learner.learning_rate: 0.002
    learner.initial_temperature: 0.1
    learner.cloning_weight: 500
    reward.function: gail
    reward.inputs: s
  door-human:
    chunk: 8
    observations.goal: true
    learner.policy_width: 256
    pretrain.decay: 1
    steps: 900000
    envs: 50
    pretrain.steps: 10000
    replay.start: 10000
    replay.ratio: 8
    learner.critic_width: 128
    learner.discount: 0.97
    learner.n_step: 1
    learner.learning_rate: 0.0003
    learner.initial_temperature: 0.003
    learner.cloning_weight: 5000
    reward.function: gail
    reward.inputs: s
