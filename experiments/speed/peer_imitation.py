"""`imitation`'s GAIL over SB3's SAC on Hopper, at `best`'s sizes and numbers of updates."""

import sys
from importlib.metadata import version

import numpy as np
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.types import Transitions
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from imitation.util.util import make_vec_env
from stable_baselines3 import SAC

from speed.laps import LEARNING_STARTS, serve
from speed.peer_settings import CYCLE, ENVS, SAC_SETTINGS


def main(demonstrations: str, folder: str) -> None:
    """Serve laps, on the columns of `Transitions` in an `.npz` file."""
    envs = make_vec_env("Hopper-v4", n_envs=ENVS, rng=np.random.default_rng(0))
    learner = SAC("MlpPolicy", envs, device="cpu", **SAC_SETTINGS)
    columns = dict(np.load(demonstrations))
    gail = GAIL(
        demonstrations=Transitions(**columns, infos=np.array([{}] * len(columns["obs"]))),
        demo_batch_size=256,
        venv=envs,
        gen_algo=learner,
        reward_net=BasicRewardNet(envs.observation_space, envs.action_space, hid_sizes=(64,)),
        gen_train_timesteps=CYCLE,
        gen_replay_buffer_capacity=1_000_000,
        log_dir=folder,
        custom_logger=logger.configure(folder, format_strs=[]),
        allow_variable_horizon=True,
    )
    gail.train_gen(LEARNING_STARTS)

    def advance() -> int:
        """Do what a round of `GAIL.train` does, without its progress bar."""
        steps = CYCLE if learner.num_timesteps > LEARNING_STARTS else ENVS
        gail.train_gen(steps)
        for _ in range(steps):
            gail.train_disc()
        assert learner._n_updates == gail._disc_step == learner.num_timesteps - LEARNING_STARTS
        return steps

    serve(advance, device="cpu", version=f"imitation {version('imitation')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
