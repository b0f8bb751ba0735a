# AIRL (Fu et al., 2018), with PPO in place of TRPO.
protocol: study-1
learner: ppo
observations:
  absorbing: false
reward:
  function: airl
  shaping: true
  logit_shift: true
  regularisers: none
