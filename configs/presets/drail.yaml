# DRAIL (Lai et al., 2024) on the learner of `fast`, in place of the paper's PPO.
extends: fast
reward:
  name: drail
  learning_rate: 1.0e-4
  regularisers: none
