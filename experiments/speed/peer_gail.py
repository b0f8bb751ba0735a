"""`imitation`'s GAIL over PPO on Hopper, with the settings that it ships as tuned for that task."""

import json
import sys
from pathlib import Path

import mujoco
import numpy as np
import torch
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.types import Transitions
from imitation.policies.base import NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from imitation.util.util import make_vec_env
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from speed.peer_settings import ENVS

_TUNED = "scripts/config/tuned_hps/gail_seals_hopper_best_hp_eval.json"
_ROUNDS = 10  # between two evaluations


def main(folder: Path, seed: int, random_return: float, expert_return: float) -> None:
    """Train on a folder's `hopper.npz` and `hopper.mjb`, and add to its `evaluations.jsonl`."""
    model = mujoco.MjModel.from_binary_path(str(folder / "hopper.mjb"))
    random = np.random.default_rng(seed)
    envs, played = (make_vec_env("Hopper-v4", n_envs=count, rng=random) for count in (ENVS, 3))
    for env in (*envs.envs, *played.envs):  # the body that the demonstrations were recorded on
        env.unwrapped.model, env.unwrapped.data = model, mujoco.MjData(model)

    tuned = json.loads((Path(sys.modules["imitation"].__path__[0]) / _TUNED).read_text())
    network = {
        "activation_fn": torch.nn.ReLU,
        "features_extractor_class": NormalizeFeaturesExtractor,
        "net_arch": tuned["policy"]["policy_kwargs"]["net_arch"][0],
    }
    steps, settings = tuned["rl"]["batch_size"], tuned["rl"]["rl_kwargs"] | {"device": "cpu"}
    settings |= {"n_steps": steps // ENVS, "policy_kwargs": network, "seed": seed}
    ppo, columns = PPO("MlpPolicy", envs, **settings), dict(np.load(folder / "hopper.npz"))
    spaces = envs.observation_space, envs.action_space
    gail = GAIL(
        demonstrations=Transitions(**columns, infos=np.array([{}] * len(columns["obs"]))),
        venv=envs,
        gen_algo=ppo,
        reward_net=BasicRewardNet(*spaces, normalize_input_layer=RunningNorm),
        log_dir=folder,
        custom_logger=logger.configure(folder, format_strs=[]),
        allow_variable_horizon=True,
        **tuned["algorithm_kwargs"],
    )
    while True:
        gail.train(_ROUNDS * steps)
        found, _ = evaluate_policy(ppo, played, 3)
        score = (found - random_return) / (expert_return - random_return)
        with (folder / "evaluations.jsonl").open("a") as log:
            print(json.dumps({"step": ppo.num_timesteps, "score": score}), file=log)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), *map(float, sys.argv[3:]))
