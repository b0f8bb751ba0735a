# The search that every baseline gets: four candidates, each run once on each of three tasks.
# The one with the highest mean final score is then used on every task and track.
seed: 1
tasks: {hopper: sparse, halfcheetah: single, walker2d: sparse}  # `states`, for a method on that track alone

shared:
  # The sizes of `fast`'s networks, and its treatment of observations.
  small: &small
    by_rule:
      - observations.columns
      - observations.spread_floor
      - observations.absorbing_distance
      - learner.policy_width
      - learner.critic_width
    observations.normalisation: fixed
    observations.clip: 5
    learner.decay: 1
  # Its batches and its number of updates.
  off_policy: &off_policy
    <<: *small
    envs: 10
    combined_updates: 10
    replay.start: 1000
    replay.batch_size: 128
    replay.ratio: 64
    learner.layer_norm: true
    learner.tau: 0.04
  sac: &sac
    <<: *off_policy
    learner.initial_temperature: 0.1
    learner.learning_rate: 2.0e-3
    learner.policy_every: 2
  ppo: &ppo
    <<: *small
    envs: 16
    replay.batch_size: 64
    learner.discount: 0.99
    learner.learning_rate: 1.0e-3
    learner.epochs: 10
    learner.minibatches: 8
    learner.entropy_cost: 0
    reward.replay_capacity: 20000

# Each extends the preset of its name.
methods:
  bc:
    settings: {}
    space: {pretrain.steps: [500, 10000], pretrain.learning_rate: [3.0e-4, 1.0e-3]}
  gail:
    settings: {<<: *ppo, reward.learning_rate: 3.0e-4}
    space: {learner.unroll: [8, 32], reward.regularisers: [none, spectral_norm]}
  gaifo:
    settings:
      <<: *ppo
      reward.regularisers: {gradient_penalty: {at: expert, target: 0, weight: 0.7}}
    space: {learner.unroll: [8, 32], reward.learning_rate: [3.0e-4, 1.0e-3]}
  dac:
    settings:
      <<: *off_policy
      learner.discount: 0.99
      learner.noise: 0.3
      learner.critic_learning_rate: 2.0e-3
      reward.learning_rate: 1.0e-3
      reward.decay: 1
    space: {learner.policy_learning_rate: [3.0e-4, 1.0e-3], learner.n_step: [1, 4]}
  sqil:  # under an entropy below 0, the policy's reward of 0 makes living worse than falling
    settings: *sac
    space: {learner.target_entropy: [0, -1], learner.discount: [0.97, 0.99]}
  pwil:  # with demonstrations in replay, as in its paper
    settings: {<<: *sac, learner.discount: 0.98, learner.n_step: 4}
    space: {replay.policy_per_expert: [3, 15], reward.sharpness: [1, 5]}
  iq_learn:
    settings:
      <<: *off_policy
      learner.discount: 0.97
      learner.policy_learning_rate: 3.0e-4
      learner.critic_learning_rate: 2.0e-3
    space: {learner.value_term: [value, v0], learner.temperature: [0.02, 0.1]}
  ls_iq:
    settings:
      <<: *off_policy
      learner.policy_learning_rate: 2.0e-4
      learner.critic_learning_rate: 3.0e-3
      learner.tau: 0.02
      learner.policy_start: 0
      learner.lasting_termination: true
      learner.discount: 0.97
      learner.policy_term: q
    space: {learner.expert_target: [fixed, bootstrap], learner.temperature: [0.05, 0.2]}
  csil:
    settings:
      <<: *off_policy
      pretrain.steps: 12000
      pretrain.batch_size: 128
      learner.activation: relu
      learner.frequencies: 16
      learner.discount: 0.97
      learner.critic_learning_rate: 2.0e-3
      learner.critic_pretraining_rate: 1.0e-3
      learner.slope_penalty: 0.1
    space: {learner.policy_learning_rate: [1.0e-4, 3.0e-4], learner.temperature: [0.01, 0.03]}
