# Our own small study: the discriminator's and the reward's choices around a small SAC, with no cloning.
design: random
trials: 150
methods:
  small: fast
tasks: [hopper, halfcheetah]
settings:
  steps: 80000
  envs: 10
  replay.ratio: 64
  pretrain.steps: 0
  learner:
    policy_width: 64
    critic_width: 64
    discount: 0.98
    target_entropy: -0.5
    n_step: 3
    cloning_weight: 0
  eval.episodes: 5
space:
  observations.absorbing: [off, on]
  observations.normalisation: [none, fixed]
  reward:
    function: [gail, airl, log_d, fairl]
    clip: [2, 10, none]
    inputs: [s, sa, ss, sas]
    depth: [1, 2, 3]
    width: [16, 32, 64, 128]
    activation: [relu, tanh, elu, swish]
    shaping: [off, on]
    logit_shift: [off, on]
    output_scale: [0.001, 1]
    learning_rate: [1e-5, 3e-5, 1e-4, 3e-4, 1e-3]
    regularisers:
      [none, gradient_penalty, spectral_norm, mixup, pugail, dropout, weight_decay, entropy]
  reward.regularisers.gradient_penalty: {target: [0, 1], weight: [0.1, 1, 10]}
