# The study's wide sweep, which finds what is clearly bad. `ail choices` has each key's number there.
design: random
trials: 25000
methods:
  study: best
tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
space:
  learner:
    cases:
      ppo:
        learner:
          unroll: [4, 8, 16, 32]
          epochs: [2, 5, 10, 20]
          minibatches: [8, 16, 32, 64]
          clip: [0.1, 0.2, 0.3]
          entropy_cost: [0, 0.001, 0.003, 0.01, 0.03, 0.1]
          learning_rate: [3e-5, 1e-4, 3e-4]
          gae_lambda: [0.8, 0.9, 0.95, 0.99]
      sac:
        learner:
          target_entropy: [-2, -1, -0.5, 0]
          learning_rate: [1e-4, 3e-4, 1e-3]
          tau: [0.001, 0.003, 0.01, 0.03]
      td3:
        learner:
          policy_learning_rate: [1e-4, 3e-4, 1e-3]
          critic_learning_rate: [1e-4, 3e-4, 1e-3]
          gradient_clip: [40, none]
      d4pg:
        learner:
          atoms: [51, 101, 201, 401]
          support: [150, 750, 1500]
          n_step: [1, 3, 5]
          learning_rate: [3e-5, 1e-4, 3e-4]
  learner.policy_depth: [1, 2, 3]
  learner.policy_width: [64, 128, 256, 512]
  learner.critic_depth: [1, 2, 3]
  learner.critic_width: [64, 128, 256, 512]
  learner.activation: [relu, tanh]
  learner.discount: [0.9, 0.97, 0.99, 0.997]
  learner.noise: [0.1, 0.2, 0.3, 0.5]
  replay.capacity: [3e5, 1e6, 3e6]
  replay.policy_per_expert: [3, 7, 15, 63, none]
  eval.action: [sample, mode, mean]
  pretrain.steps: [0, 100000]
  observations.absorbing: [off, on]
  observations.normalisation: [none, fixed]
  reward.function: [gail, airl, log_d, fairl]
  reward.clip: [0.5, 1, 2, 5, 10, 50, none]
  reward.inputs: [s, sa, ss, sas]
  reward.depth: [1, 2, 3]
  reward.width: [16, 32, 64, 128, 256, 512]
  reward.activation: [relu, tanh, elu, leaky_relu, sigmoid, swish]
  reward.shaping: [off, on]
  reward.logit_shift: [off, on]
  reward.output_scale: [0.001, 1]
  reward.learning_rate: [1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4]
  reward.replay_capacity: [3e5, 1e6, 3e6]
  reward.regularisers:
    [none, gradient_penalty, spectral_norm, mixup, pugail, dropout, weight_decay, entropy]
  reward.regularisers.gradient_penalty: {target: [0, 1], weight: [0.1, 1, 10]}
  reward.regularisers.mixup: {alpha: [0.1, 0.4, 1]}
  reward.regularisers.pugail: {prior: [0.25, 0.5, 0.7], margin: [0, 0.7, none]}
  reward.regularisers.dropout: {hidden_rate: [0.25, 0.5, 0.75], input_rate: [0, 0.25, 0.5, 0.75]}
  reward.regularisers.weight_decay: {weight: [0.3, 1, 3, 10, 30]}
  reward.regularisers.entropy: {weight: [3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3]}
