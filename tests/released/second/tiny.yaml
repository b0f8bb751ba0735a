extends: fast
steps: 400
envs: 10
replay: {start: 100, batch_size: 16, ratio: 16}
pretrain: {steps: 20}
learner: {policy_width: 8, critic_width: 8}
reward: {width: 8}
eval: {every: 200, episodes: 1}
checkpoint: {every: 100}
log: {every: 100}
