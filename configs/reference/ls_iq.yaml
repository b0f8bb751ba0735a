# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: none
replay.policy_per_expert: 1
learner:
  name: ls_iq
  tau: 0.02
  critic_learning_rate: 0.003
  policy_learning_rate: 0.0003
  temperature: 0.05
  lasting_termination: true
  policy_term: q
  expert_target: bootstrap
