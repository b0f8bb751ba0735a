# SAC on Push-T's true reward, for demonstrator.py.
extends: expert
steps: 1000000
time_limit: 150
envs: 32
combined_updates: 4
observations: {normalisation: none, spread_floor: 0}
replay: {batch_size: 256, ratio: 16}
learner: {critic_width: 128, critic_depth: 3, discount: 0.98, n_step: 3, initial_temperature: 0.1}
checkpoint.every: 500000
