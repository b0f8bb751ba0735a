extends: tiny.yaml
learner: idea:ScaledSAC
reward:
  regularisers: [spectral_norm, idea:SmallLogits]
