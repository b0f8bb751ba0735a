"""SBX's TD3 and PPO on Hopper's true reward, at the settings of scores/learners.yaml.

It runs in the environment that `make benchmark ARGS=peers` installs, and prints a table:
  .peers/sbx/bin/python experiments/reference/peer_learners.py > experiments/results/sbx.csv
"""

import itertools
import os
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import numpy as np
from sbx import PPO, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization

ENV, STEPS, SEEDS, EPISODES = "Hopper-v4", 307_200, (101, 102, 103), 10


def td3(seed: int) -> tuple[Any, Any]:
    """Return the learner, and environments to evaluate it in."""
    model = TD3(
        "MlpPolicy",
        make_vec_env(ENV, 10, seed=seed),
        learning_rate=1e-3,
        learning_starts=10_000,
        batch_size=128,
        gradient_steps=5,
        tau=0.02,
        action_noise=NormalActionNoise(np.zeros(3), np.full(3, 0.1)),
        policy_kwargs={"net_arch": [128, 128]},
        seed=seed,
    )
    return model, make_vec_env(ENV, EPISODES, seed=seed + 1000)


def ppo(seed: int) -> tuple[Any, Any]:
    """Return the same, with the running scales of observations and rewards that SBX advises."""
    envs = VecNormalize(make_vec_env(ENV, 8, seed=seed))
    model = PPO("MlpPolicy", envs, n_steps=256, policy_kwargs={"net_arch": [64, 64]}, seed=seed)
    others = make_vec_env(ENV, EPISODES, seed=seed + 1000)
    return model, VecNormalize(others, training=False, norm_reward=False)


def main() -> None:
    """Print ten evaluations of each run."""
    print("method,seed,step,return")
    for build, seed in itertools.product((td3, ppo), SEEDS):
        model, others = build(seed)
        for _ in range(10):
            model.learn(STEPS // 10, reset_num_timesteps=False)
            sync_envs_normalization(model.get_env(), others)
            mean, _ = evaluate_policy(model, others, EPISODES)
            print(f"{build.__name__},{seed},{model.num_timesteps},{mean:.1f}", flush=True)


if __name__ == "__main__":
    main()
