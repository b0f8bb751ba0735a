# One change at a time from a preset. For another preset: --set methods=best
design: one_at_a_time
methods: [fast]
tasks: [hopper]
seeds: [0, 1, 2]
space:
  reward: [discriminator, constant]
  reward.function: [airl, gail, log_d, fairl]
  reward.inputs: [s, sa, ss, sas]
  reward.regularisers: [none, spectral_norm, gradient_penalty, dropout, weight_decay]
  reward.learning_rate: [3e-5, 3e-4]
  observations.absorbing: [on, off]
  observations.normalisation: [none, fixed, online]
  replay.policy_per_expert: [none, 3]
  pretrain.steps: [0]
  learner.layer_norm: [on, off]
  learner.decay: [0, 1]
