"""`best`'s settings under Stable-Baselines3's names, which both peers use."""

from speed.laps import LEARNING_STARTS

ENVS, CYCLE = 8, 64
SAC_SETTINGS = {
    "learning_starts": LEARNING_STARTS,
    "batch_size": 256,
    "gamma": 0.97,
    "tau": 0.01,
    "train_freq": 1,
    "gradient_steps": ENVS,
    "policy_kwargs": {"net_arch": [256, 256]},
    "seed": 0,
}
