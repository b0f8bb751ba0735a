# Wasserstein adversarial imitation learning (Xiao et al., 2019), on SAC with a gradient penalty.
protocol: study-1
learner: sac
observations:
  absorbing: true  # the offset of the logit is arbitrary, and must not decide whether to terminate
reward:
  objective: wasserstein
  function: airl  # the logit itself
  regularisers:
    gradient_penalty: {target: 1, weight: 10}
