# A baseline with no discriminator: SQIL (Reddy et al., 2020).
protocol: study-1
learner: sac
observations:
  absorbing: false
replay:
  policy_per_expert: 1
reward: sqil
