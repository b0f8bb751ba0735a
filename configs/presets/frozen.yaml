# A fresh learner that gets nothing but a reward: set reward.frozen=RUN, or reward=task as a control.
extends: shared/small_sac.yaml
demos:
  source: none
observations:
  normalisation: online  # for the controls; a frozen reward brings its own normaliser
pretrain:
  steps: 0
  learning_rate: 1.0e-4  # the default, like the weight below, since any other would draw a notice
learner:
  cloning_weight: 0
replay:
  policy_per_expert: none
