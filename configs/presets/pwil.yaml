# A baseline with no discriminator: PWIL (Dadashi et al., 2021), on SAC.
protocol: study-1
learner: sac
observations:
  absorbing: false
reward: pwil
