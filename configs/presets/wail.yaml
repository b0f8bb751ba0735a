# Wasserstein adversarial imitation learning (Xiao et al., 2019), on SAC with a gradient penalty.
protocol: study-1
learner: sac
observations:
  absorbing: false
reward:
  objective: wasserstein
  function: airl  # the logit itself
  regularisers:
    gradient_penalty: {target: 1, weight: 10}
