# A row of the leaderboard. `make reference` writes it from its search.
extends: fast
tuned_on: '1'
reward: none
replay.policy_per_expert: 1
learner: ls_iq
learner.tau: 0.02
learner.critic_learning_rate: 0.003
learner.policy_learning_rate: 0.0003
learner.temperature: 0.05
learner.lasting_termination: true
learner.policy_term: q
learner.expert_target: fixed
