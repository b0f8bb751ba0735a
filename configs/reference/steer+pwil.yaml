# A row of the leaderboard. `make reference` writes it from its search.
extends: steer
tuned_on: '1'
reward: pwil
reward.stride: 20
reward.scale: 1
reward.actions: false
reward.sharpness: 1
