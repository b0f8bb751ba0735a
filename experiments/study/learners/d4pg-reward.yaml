extends: expert
steps: 200000
learner:
  name: d4pg
  critic_width: 64
  discount: 0.995
  support: 750
  learning_rate: 1e-3
eval.episodes: 50
