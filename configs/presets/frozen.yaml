# A fresh learner that gets nothing but a reward: set reward.frozen=RUN, or reward=task as a control.
extends: fast
demos:
  source: none
pretrain:
  steps: 0
replay:
  policy_per_expert: none
