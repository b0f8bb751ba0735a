# fast-1 on Hopper, with one ingredient at a time put back as `best` has it.
extends: fast-1.yaml
tasks: [hopper]
seeds: [101, 102, 103]
methods:
  fast-1: {preset: fast-1}
  no layer norm: {preset: fast-1, learner.layer_norm: false}
  no decay: {preset: fast-1, learner.decay: 0, reward.decay: 0}
  slow rates:
    {preset: fast-1, learner.learning_rate: 3.0e-4, learner.tau: 0.01, reward.learning_rate: 3.0e-5}
  no demonstrations in batches: {preset: fast-1, replay.policy_per_expert: none}
  no head start:
    {preset: fast-1, pretrain.steps: 0, replay.start: 10000, learner.initial_temperature: 1}
  discount 0.97: {preset: fast-1, learner.discount: 0.97}
  target entropy -0.5: {preset: fast-1, learner.target_entropy: -0.5}
  eight environments: {preset: fast-1, envs: 8, combined_updates: 8}
  large networks:
    preset: fast-1
    learner.policy_width: 256
    learner.critic_width: 256
    learner.policy_every: 1
    replay.batch_size: 256
    replay.ratio: 256
