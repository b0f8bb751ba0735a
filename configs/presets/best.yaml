# Our reconstruction of the best configuration of Orsini et al. (2021). The settings' defaults are
# that configuration, all but the behaviour cloning that comes first.
protocol: study-1
pretrain:
  steps: 100000
