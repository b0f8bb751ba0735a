# The study's main sweep: the wide one without what that found clearly bad.
extends: wide
space:
  learner: [sac, td3, d4pg]
  learner.critic_depth: [2, 3]
  learner.critic_width: [256, 512]
  learner.discount: [0.97, 0.99]
  replay.policy_per_expert: [none]
  observations.normalisation: [none, fixed, online]
  reward.function: [gail, airl, log_d]
  reward.clip: [none]
  reward.logit_shift: [off]
