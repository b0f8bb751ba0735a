"""SBX's plain SAC on Hopper at `best`'s sizes, with eight updates a call and no discriminator."""

import os
from importlib.metadata import version

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
from sbx import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger

from speed.laps import LEARNING_STARTS, serve
from speed.peer_settings import CYCLE, ENVS, SAC_SETTINGS


def main() -> None:
    """Serve laps."""
    model = SAC("MlpPolicy", make_vec_env("Hopper-v4", ENVS, seed=0), **SAC_SETTINGS)
    model.set_logger(Logger(None, []))
    model.learn(LEARNING_STARTS)

    def advance() -> int:
        first = model.num_timesteps
        model.learn(CYCLE if first > LEARNING_STARTS else ENVS, reset_num_timesteps=False)
        jax.block_until_ready(model.policy.actor_state)
        assert model._n_updates == model.num_timesteps - LEARNING_STARTS
        return model.num_timesteps - first

    serve(advance, device="cpu", version=f"SBX {version('sbx-rl')}")


if __name__ == "__main__":
    main()
