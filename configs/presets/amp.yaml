# The style reward of AMP (Peng et al., 2021), with no task reward. It needs no actions.
protocol: study-1
learner:
  name: ppo
  discount: 0.95
observations:
  absorbing: false
reward:
  objective: least_squares
  function: amp
  inputs: ss
  replay_capacity: 100000
  regularisers:
    gradient_penalty: {at: expert, target: 0, weight: 5}  # the authors' 10 × ½
    output_decay: {weight: 0.05}
