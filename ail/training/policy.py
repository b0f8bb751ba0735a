"""A trained policy on its own: raw observations in, actions in the task's units out."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util

from ail.data.encoding import Encoding, Scales
from ail.data.flatten import flatten, leaves
from ail.data.moments import Moments
from ail.demos.sources import BUNDLED, bundled_expert
from ail.envs.maker import EnvMaker
from ail.envs.names import env_name
from ail.errors import InputError
from ail.networks.mlp import Params
from ail.networks.policies import POLICIES, PolicyNetwork
from ail.runs.archive import Archive
from ail.runs.directory import RunDirectory
from ail.settings.keywords import Keywords
from ail.settings.tree import apply, dump
from ail.training.arrays import to_named
from ail.training.device import find_device
from ail.training.score import ScoreScale


class Shapes(NamedTuple):
    """An environment's own shapes: of each array in an observation, and of an action."""

    observation: Sequence[Sequence[int]]
    action: Sequence[int]

    @staticmethod
    def of(env: Any) -> "Shapes":
        """Return the shapes that `env` had before any flattening."""
        return Shapes(
            getattr(env, "observation_shapes", [env.observation_space.shape]),
            getattr(env, "action_shape", env.action_space.shape),
        )

    def flat(self, observation: Any) -> np.ndarray:
        """Return an observation or a batch, which may be flat already, as vectors."""
        nested = isinstance(observation, Mapping) or (
            isinstance(observation, tuple) and len(self.observation) > 1
        )
        if not nested:
            observation = np.asarray(observation)
        first, own = np.shape(leaves(observation)[0]), tuple(self.observation[0])
        batch = len(first) - len(own)
        whole = nested or len(self.observation) == 1
        return flatten(observation, batch) if whole and first[batch:] == own else observation


@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    """Call it on one observation or a batch for the most likely action."""

    network: PolicyNetwork
    params: Params
    encoding: Encoding
    scales: Scales
    make_env: EnvMaker
    """Call it for the environment that the policy was trained in."""
    shapes: Shapes
    step: int
    """How many steps it had been trained for."""
    score_scale: ScoreScale

    @property
    def env(self) -> str:
        """The environment's name."""
        return self.make_env.name

    def __call__(self, observation: Any, key: jax.Array | None = None) -> np.ndarray:
        """Return the distribution's mode or, given a JAX random key, a sample from it."""
        flat, size = self.shapes.flat(observation), len(self.scales.moments.mean)
        if not isinstance(flat, np.ndarray) or flat.shape[-1:] != (size,):
            given = ", ".join(str(np.shape(part)) for part in leaves(flat))
            raise InputError(
                f"an observation of {self.env} has {size} values, but what was given has shape "
                f"{given}."
            )
        return self.act(flat, key).reshape((*flat.shape[:-1], *self.shapes.action))

    def act(self, observation: np.ndarray, key: jax.Array | None = None) -> np.ndarray:
        """Do what a call does, with flat observations and actions."""
        observation = np.asarray(observation, np.float32)
        action = _act(self.network, self.params, self.encoding, self.scales, observation, key)
        return np.array(action)

    def save(self, path: Path) -> None:
        """Write the policy with its normaliser, as arrays and JSON."""
        header = {
            "env": self.env,
            "env_kwargs": self.make_env.keywords.values(),
            "time_limit": self.make_env.time_limit,
            "action_limit": self.make_env.action_limit,
            "shapes": self.shapes,
            "step": self.step,
            "kind": next(name for name, kind in POLICIES.items() if type(self.network) is kind),
            "network": self.network._asdict(),
            "observations": dump(self.encoding),
            "score": self.score_scale._asdict(),
        }
        arrays = {
            "policy": self.params,
            "normaliser": self.scales.moments,
            "action": {"low": self.scales.action_low, "high": self.scales.action_high},
        }
        Archive(header, to_named(arrays)).save(path, "policy")


def load_policy(run: str | os.PathLike[str], env: str | None = None) -> Policy:
    """Return the latest policy of a run directory, the policy in a file, or the `bundled` expert.

    `env` chooses the bundled expert. Any other policy has its own task, which `env` must match.
    """
    task = None if env is None else env_name(env)
    path = bundled_expert(task) if run == BUNDLED else Path(run).expanduser()
    if not path.is_file():
        path = RunDirectory(path).policy_path
        if not path.exists():
            raise InputError(
                f"there is no policy at {run}. Give {BUNDLED}, or the directory of a run that has "
                "been evaluated at least once."
            )
    header, named = Archive.load(path, "policy")
    if task not in (None, header["env"]):
        raise InputError(f"the policy at {run} is for {header['env']}, not {task}. Drop --env.")
    arrays = jax.device_put(traverse_util.unflatten_dict(named, sep="/"), find_device("auto"))
    bounds, keywords = arrays["action"], Keywords.of(header.get("env_kwargs", {}), "env_kwargs")
    flat = [named["normaliser/mean"].shape], bounds["low"].shape
    return Policy(
        network=POLICIES[header.get("kind", "gaussian")](**header["network"]),
        params=arrays["policy"],
        encoding=apply(Encoding(), header["observations"]),
        scales=Scales(Moments(**arrays["normaliser"]), bounds["low"], bounds["high"]),
        make_env=EnvMaker(header["env"], keywords, header.get("time_limit"), header.get("action_limit")),
        shapes=Shapes(*header.get("shapes", flat)),
        step=header["step"],
        score_scale=ScoreScale(**header["score"]),
    )


@functools.partial(jax.jit, static_argnums=0)
def _act(
    network: PolicyNetwork,
    params: Params,
    encoding: Encoding,
    scales: Scales,
    observation: jax.Array,
    key: jax.Array | None,
) -> jax.Array:
    distribution = network(params, encoding.observe(scales, observation))
    return scales.to_task(distribution.mode() if key is None else distribution.draw(key))
