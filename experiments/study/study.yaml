# Our own small study: the discriminator's and the reward's choices around a small SAC, with no cloning.
design: random
trials: 150
methods:
  small: best
tasks: [hopper, halfcheetah]
settings:
  protocol: none
  steps: 64000
  envs: 16
  combined_updates: 5
  pretrain.steps: 0
  replay: {start: 1000, batch_size: 64, ratio: 20, policy_per_expert: 3}
  observations.spread_floor: 0.1
  learner:
    policy_width: 64
    critic_width: 64
    layer_norm: true
    discount: 0.97
    initial_temperature: 0.1
    learning_rate: 3e-3
    decay: 1
    tau: 0.03
    policy_every: 2
    n_step: 3
  reward.decay: 1
  eval.episodes: 3
  log.every: 6400
space:
  observations.absorbing: [off, on]
  observations.normalisation: [none, fixed]
  reward:
    function: [gail, airl, log_d, fairl]
    clip: [2, 10, none]
    inputs: [s, sa, ss, sas]
    depth: [1, 2]
    width: [16, 32, 64, 128]
    activation: [relu, tanh, elu, swish]
    shaping: [off, on]
    logit_shift: [off, on]
    output_scale: [0.001, 1]
    learning_rate: [3e-5, 1e-4, 3e-4, 1e-3, 3e-3]
    regularisers:
      [none, gradient_penalty, spectral_norm, mixup, pugail, dropout, weight_decay, entropy]
  reward.regularisers.gradient_penalty: {target: [0, 1], weight: [0.1, 1, 10]}
