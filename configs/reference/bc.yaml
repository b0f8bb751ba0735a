# The best candidate of experiments/reference/search.yaml.
extends: bc
tuned_on: '1'
pretrain.steps: 10000
pretrain.learning_rate: 0.0003
