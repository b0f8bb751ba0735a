# FAIRL (Ghasemipour et al., 2019).
protocol: study-1
learner: sac
observations:
  absorbing: false
reward:
  function: fairl
  regularisers:
    gradient_penalty: {target: 1, weight: 10}
