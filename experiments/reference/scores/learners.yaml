# Our TD3 and PPO on Hopper's true reward, at the settings that ../peer_learners.py gives SBX's.
#   ail sweep experiments/reference/scores/learners.yaml
#   make docs ARGS='--store learners runs/learners'
methods:
  td3:
    preset: best
    learner: td3
    envs: 10
    combined_updates: 5
    observations.normalisation: none
    replay: {start: 10000, batch_size: 128, ratio: 64}
    learner.policy_width: 128
    learner.critic_width: 128
    learner.policy_learning_rate: 1.0e-3
    learner.critic_learning_rate: 1.0e-3
    learner.tau: 0.02
    learner.noise: 0.1
    learner.gradient_clip: none
  ppo:
    preset: best
    learner: ppo
    envs: 8
    observations: {normalisation: online, clip: 10}
    replay.batch_size: 8
    learner.policy_width: 64
    learner.critic_width: 64
    learner.activation: tanh
    learner.unroll: 256
    learner.epochs: 10
    learner.minibatches: 32
    learner.entropy_cost: 0
tasks: [Hopper-v4]
seeds: [101, 102, 103]
settings:
  protocol: none
  steps: 307200
  demos.source: none
  reward: task
  pretrain.steps: 0
  observations.absorbing: false
  learner.discount: 0.99
  eval.episodes: 10
  checkpoint.every: 100000
