# GAIfO at a size that learns in minutes. Its settings were chosen on seeds below 10.
extends: amp.yaml  # for its sizes: the reward is GAIfO's
reward:
  objective: cross_entropy
  function: gail
  regularisers:
    gradient_penalty: {at: expert, target: 0, weight: 0.7}
