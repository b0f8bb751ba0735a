# The recipe on Hopper, with one ingredient at a time put back as `best` has it.
extends: fast.yaml
tasks: [hopper]
seeds: [101, 102, 103]
methods:
  fast: {preset: fast}
  no layer norm: {preset: fast, learner.layer_norm: false}
  no decay: {preset: fast, learner.decay: 0, reward.decay: 0}
  slow rates:
    {preset: fast, learner.learning_rate: 3.0e-4, learner.tau: 0.01, reward.learning_rate: 3.0e-5}
  no demonstrations in batches: {preset: fast, replay.policy_per_expert: none}
  no head start:
    {preset: fast, pretrain.steps: 0, replay.start: 10000, learner.initial_temperature: 1}
  discount 0.97: {preset: fast, learner.discount: 0.97}
  target entropy -0.5: {preset: fast, learner.target_entropy: -0.5}
  eight environments: {preset: fast, envs: 8, combined_updates: 8}
  large networks:
    preset: fast
    learner.policy_width: 256
    learner.critic_width: 256
    learner.policy_every: 1
    replay.batch_size: 256
    replay.ratio: 256
