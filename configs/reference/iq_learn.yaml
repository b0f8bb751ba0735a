# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: none
replay.policy_per_expert: 1
learner: iq_learn
learner.tau: 0.04
learner.critic_learning_rate: 0.002
learner.policy_learning_rate: 0.001
learner.temperature: 0.02
learner.value_term: v0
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
    learner.policy_learning_rate: 0.0003
    learner.temperature: 0.02
    learner.cloning_weight: 50
    learner.value_term: value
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
    learner.policy_learning_rate: 0.0003
    learner.temperature: 0.001
    learner.cloning_weight: 500
    learner.value_term: value
