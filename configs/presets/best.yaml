# Our reconstruction of the best configuration of Orsini et al. (2021). The settings' defaults are
# that configuration, all but the cloning that comes first.
pretrain:
  steps: 100000
