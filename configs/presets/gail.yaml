# GAIL (Ho and Ermon, 2016), with PPO in place of TRPO.
protocol: study-1
learner: ppo
observations:
  absorbing: false
reward:
  function: gail
  regularisers: none
