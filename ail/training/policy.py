"""A trained policy on its own: raw observations in, actions in the task's units out."""

import dataclasses
import functools
import os
from pathlib import Path

import jax
import numpy as np
from flax import traverse_util

from ail.data.encoding import Encoding, Scales
from ail.data.moments import Moments
from ail.demos.sources import BUNDLED, bundled_expert
from ail.envs.tasks import task_name
from ail.errors import InputError
from ail.networks.mlp import Params
from ail.networks.policies import POLICIES, PolicyNetwork
from ail.runs.archive import Archive
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply, dump
from ail.training.arrays import to_named
from ail.training.device import find_device
from ail.training.score import ScoreScale


@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    """Call it on one observation or a batch for the most likely action."""

    network: PolicyNetwork
    params: Params
    encoding: Encoding
    scales: Scales
    env: str
    step: int
    """How many steps it had been trained for."""
    score_scale: ScoreScale

    def __call__(self, observation: np.ndarray, key: jax.Array | None = None) -> np.ndarray:
        """Return the distribution's mode or, given a JAX random key, a sample from it."""
        observation = np.asarray(observation, np.float32)
        if observation.shape[-1:] != self.scales.moments.mean.shape:
            raise InputError(
                f"an observation of {self.env} has {len(self.scales.moments.mean)} values, but "
                f"the array given has shape {observation.shape}."
            )
        action = _act(self.network, self.params, self.encoding, self.scales, observation, key)
        return np.array(action)

    def save(self, path: Path) -> None:
        """Write the policy with its normaliser, as arrays and JSON."""
        header = {
            "env": self.env,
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
    task = None if env is None else task_name(env)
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
    bounds = arrays["action"]
    return Policy(
        network=POLICIES[header.get("kind", "gaussian")](**header["network"]),
        params=arrays["policy"],
        encoding=apply(Encoding(), header["observations"]),
        scales=Scales(Moments(**arrays["normaliser"]), bounds["low"], bounds["high"]),
        env=header["env"],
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
