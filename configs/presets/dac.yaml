# Discriminator-actor-critic (Kostrikov et al., 2019).
protocol: study-1
learner: td3
observations:
  absorbing: true
reward:
  function: airl
  regularisers:
    gradient_penalty: {target: 1, weight: 10}
