"""A trained policy on its own: raw observations in, actions in the task's units out."""

import dataclasses
import functools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util

from ail.agent.arrays import to_named
from ail.agent.device import find_device
from ail.benchmark.score import ScoreScale
from ail.data.encoding import Encoding, Scales
from ail.data.flatten import flatten, leaves
from ail.data.moments import Moments
from ail.demos.sources import BUNDLED, bundled_expert
from ail.envs.maker import EnvMaker
from ail.envs.names import env_name
from ail.errors import InputError
from ail.networks.mlp import Params
from ail.networks.policies import PolicyNetwork
from ail.networks.recurrent import RecurrentPolicy, blank_state, step_policy
from ail.runs.archive import Archive
from ail.runs.directory import RunDirectory
from ail.saved.networks import describe, rebuild
from ail.settings.keywords import Keywords
from ail.settings.tree import apply, dump

# A product rounds differently for one row than for many. With smaller batches padded to this, an
# episode comes out the same whether it is played alone or beside others.
_LEAST_ROWS = 50


class Shapes(NamedTuple):
    """An environment's own shapes: of each array in an observation, and of an action."""

    observation: Sequence[Sequence[int]]
    action: Sequence[int]

    @staticmethod
    def of(env: Any) -> "Shapes":
        """Return the shapes that `env` had before any flattening."""
        return Shapes(env.observation_shapes, env.action_shape)

    def flat(self, observation: Any) -> np.ndarray:
        """Return an observation or a batch, which may be flat already, as vectors."""
        nested = isinstance(observation, Mapping) or (
            isinstance(observation, tuple) and len(self.observation) > 1
        )
        if not nested:
            observation = np.asarray(observation)
        first, shape = np.shape(leaves(observation)[0]), tuple(self.observation[0])
        batch = len(first) - len(shape)
        whole = nested or len(self.observation) == 1
        return flatten(observation, batch) if whole and first[batch:] == shape else observation


@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    """Call it on one observation or a batch for the most likely action."""

    network: PolicyNetwork | RecurrentPolicy
    params: Params
    encoding: Encoding
    scales: Scales
    make_env: EnvMaker
    """Call it for the environment that the policy was trained in."""
    shapes: Shapes
    step_count: int
    """How many steps it had been trained for."""
    score_scale: ScoreScale

    @property
    def env(self) -> str:
        """The environment's name."""
        return self.make_env.name

    def __call__(self, observation: Any, key: jax.Array | None = None) -> np.ndarray:
        """Return the distribution's mode or, given a JAX random key, a sample from it."""
        if self._state_shapes:
            raise InputError(
                "this policy has memory. Start each episode with `state = policy.initial_state()`, "
                "and act with `action, state = policy.step(observation, state)`."
            )
        return self.step(observation, (), key)[0]

    def initial_state(self, *batch: int) -> Any:
        """Return the memory at an episode's start, for one environment or a batch of that shape."""
        observation = np.zeros((*batch, len(self.scales.moments.mean)), np.float32)
        return jax.device_get(_blank(self.network, self.encoding, self.scales, observation))

    def step(
        self, observation: Any, state: Any, key: jax.Array | None = None
    ) -> tuple[np.ndarray, Any]:
        """Return what a call does, and the new state. Any policy can be played this way."""
        action, state = self.act(self.flat(observation), state, key)
        return action.reshape((*action.shape[:-1], *self.shapes.action)), state

    def flat(self, observation: Any) -> np.ndarray:
        """Return a raw observation, or a batch of them, as vectors."""
        flat, size = self.shapes.flat(observation), len(self.scales.moments.mean)
        if not isinstance(flat, np.ndarray) or flat.shape[-1:] != (size,):
            given = ", ".join(str(np.shape(part)) for part in leaves(flat))
            raise InputError(
                f"an observation of {self.env} has {size} values, but what was given has shape "
                f"{given}."
            )
        return flat.astype(np.float32, copy=False)

    def flat_actions(self, actions: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Return the actions for a batch of observations of that shape, as vectors."""
        flat = (*batch, len(self.scales.action_low))
        if np.shape(actions) not in (flat, (*batch, *self.shapes.action)):
            raise InputError(
                f"those observations need actions of shape {flat}, not {np.shape(actions)}."
            )
        return np.reshape(np.asarray(actions, np.float32), flat)

    def act(
        self, observation: np.ndarray, state: Any, key: jax.Array | None = None
    ) -> tuple[np.ndarray, Any]:
        """Do what `step` does, with flat observations and actions."""
        batch = observation.shape[:-1]
        wanted = [(*batch, *shape) for shape in self._state_shapes]
        if [np.shape(part) for part in jax.tree.leaves(state)] != wanted:
            raise InputError(
                "the state is not this policy's for those observations. Start from "
                f"policy.initial_state({', '.join(map(str, batch))})."
            )
        count = math.prod(batch)

        def padded(part: Any) -> np.ndarray:
            rows = np.zeros((max(count, _LEAST_ROWS), *part.shape[len(batch) :]), part.dtype)
            rows[:count] = np.reshape(part, rows[:count].shape)
            return rows

        inputs = jax.tree.map(padded, (observation, state))
        outputs = _act(self.network, self.params, self.encoding, self.scales, *inputs, key)
        return jax.tree.map(
            lambda part: np.array(part)[:count].reshape((*batch, *part.shape[1:])), outputs
        )

    @functools.cached_property
    def _state_shapes(self) -> list[tuple[int, ...]]:
        return [part.shape for part in jax.tree.leaves(self.initial_state())]

    def save(self, path: Path) -> None:
        """Write the policy with its normaliser, as arrays and JSON."""
        header = {
            "env": self.env,
            "env_kwargs": self.make_env.keywords.values(),
            "time_limit": self.make_env.time_limit,
            "action_limit": self.make_env.action_limit,
            "shapes": self.shapes,
            "step": self.step_count,
            **describe(self.network),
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
        network=rebuild(header),
        params=arrays["policy"],
        encoding=apply(Encoding(), header["observations"]),
        scales=Scales(Moments(**arrays["normaliser"]), bounds["low"], bounds["high"]),
        make_env=EnvMaker(
            header["env"], keywords, header.get("time_limit"), header.get("action_limit")
        ),
        shapes=Shapes(*header.get("shapes", flat)),
        step_count=header["step"],
        score_scale=ScoreScale(**header["score"]),
    )


@functools.partial(jax.jit, static_argnums=0)
def _blank(network: Any, encoding: Encoding, scales: Scales, observation: jax.Array) -> Any:
    return blank_state(network, encoding.observe(scales, observation))


@functools.partial(jax.jit, static_argnums=0)
def _act(
    network: Any,
    params: Params,
    encoding: Encoding,
    scales: Scales,
    observation: jax.Array,
    state: Any,
    key: jax.Array | None,
) -> tuple[jax.Array, Any]:
    with jax.default_matmul_precision("float32"):  # on any device, so that scores compare
        state, chances = step_policy(network, params, state, encoding.observe(scales, observation))
    return scales.to_task(chances.mode() if key is None else chances.draw(key)), state
