# The discriminator's and the reward's choices around `fast`. experiments/study gives Push-T the same draws.
design: random
trials: 100
seed: 43  # chosen before any run, since it draws each value at least eight times
methods: [fast]
tasks: [hopper, halfcheetah]
settings:
  eval.interim_episodes: 10
space:
  observations:
    absorbing: [off, on]
    normalisation: [none, fixed, online]
  reward:
    function: [gail, airl, log_d, amp]
    inputs: [s, sa, ss, sas]
    depth: [1, 2]
    width: [16, 64, 256]
    learning_rate: [3e-5, 3e-4, 3e-3]
    regularisers:
      cases:  # Wasserstein's loss needs a bound on the slope, and PUGAIL is a form of cross-entropy
        none: &any {reward.objective: [cross_entropy, least_squares]}
        dropout: *any
        weight_decay: *any
        entropy: *any
        mixup: *any
        instance_noise: *any
        spectral_norm: &bounded {reward.objective: [cross_entropy, least_squares, wasserstein]}
        gradient_penalty: *bounded
        pugail: {reward.objective: [cross_entropy]}
