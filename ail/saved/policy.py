"""A trained policy on its own: raw observations in, actions in the task's units out."""

import dataclasses
import functools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util

from ail.agent.arrays import to_named
from ail.agent.device import find_device
from ail.benchmark.score import ScoreScale
from ail.config.networks import describe, rebuild
from ail.data.actions import describe_codec, rebuild_codec
from ail.data.encoding import Encoding, Scales
from ail.data.flatten import flatten, leaves, names_of
from ail.data.goal import Goal
from ail.data.moments import Moments
from ail.data.units import Origin
from ail.demos.sources import bundled_expert
from ail.envs.maker import EnvMaker
from ail.envs.names import env_name
from ail.errors import InputError
from ail.networks.mlp import Params
from ail.networks.policies import PolicyNetwork
from ail.runs.archive import Archive
from ail.runs.directory import RunDirectory
from ail.runs.migrations import UNNAMED
from ail.settings.keywords import Keywords
from ail.settings.tree import apply, dump
from ail.tasks import BUNDLED

# A product rounds differently for one row than for many. With smaller batches padded to this, an
# episode comes out the same whether it is played alone or beside others.
_LEAST_ROWS = 50


@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    """Call it on one observation or a batch for the most likely action."""

    network: PolicyNetwork
    params: Params
    encoding: Encoding
    scales: Scales
    origin: Origin
    make_env: EnvMaker
    """Call it for the environment that the policy was trained in."""
    parts: Mapping[str, Sequence[int]]
    """The shape of each array in the environment's own observation, by its name."""
    step_count: int
    """How many steps it had been trained for."""
    score_scale: ScoreScale

    @property
    def env(self) -> str:
        """The environment's name."""
        return self.make_env.name

    def __call__(self, observation: Any, key: jax.Array | None = None) -> np.ndarray:
        """Return the distribution's mode or, given a JAX random key, a sample from it.

        A chunked policy goes on with its chunk from the last call, for a batch of that size.
        """
        if self._state_shapes and not self.network.brief_state:
            raise InputError(
                "this policy has memory. Start each episode with `state = policy.initial_state()`, "
                "and act with `action, state = policy.step(observation, state)`."
            )
        batch = self.flat(observation).shape[:-1]
        if batch not in self._kept:
            self.reset()
            self._kept[batch] = self.initial_state(*batch) if self._state_shapes else ()
        action, self._kept[batch] = self.step(observation, self._kept[batch], key)
        return action

    def reset(self) -> None:
        """Drop the rest of any chunk that calls were playing, as an episode starts."""
        self._kept.clear()

    def initial_state(self, *batch: int) -> Any:
        """Return the memory at an episode's start, for one environment or a batch of that shape."""
        observation = np.zeros((*batch, len(self.scales.moments.mean)), np.float32)
        return jax.device_get(_blank(self.network, self.encoding, self.scales, observation))

    def step(
        self, observation: Any, state: Any, key: jax.Array | None = None
    ) -> tuple[np.ndarray, Any]:
        """Return what a call does, and the new state. Any policy can be played this way."""
        action, state = self.act(self.flat(observation), state, key)
        return self.scales.actions.shaped(action), state

    def flat(self, observation: Any) -> np.ndarray:
        """Return a raw observation or a batch, which may be flat already, as vectors."""
        shapes, size = list(self.parts.values()), len(self.scales.moments.mean)
        nested = isinstance(observation, Mapping) or (
            isinstance(observation, tuple) and len(shapes) > 1
        )
        if isinstance(observation, Mapping):
            self._check_names(observation)
        try:
            flat = observation if nested else np.asarray(observation, float)
            first = np.shape(leaves(flat)[0])
            batch = len(first) - len(shapes[0])
            if first[batch:] == tuple(shapes[0]) and (nested or len(shapes) == 1):
                flat = flatten(flat, batch).astype(float, copy=False)
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"that {type(observation).__name__} is no observation of {self.env}. Give the "
                "observation alone, as in `observation, info = env.reset()`."
            ) from None
        if not isinstance(flat, np.ndarray) or flat.shape[-1:] != (size,):
            given = ", ".join(str(np.shape(part)) for part in leaves(flat))
            raise InputError(
                f"an observation of {self.env} has {size} values, but what was given has shape "
                f"{given}."
            )
        return flat

    def flat_actions(self, actions: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Return the actions for a batch of observations of that shape, for the device."""
        flat = (*batch, self.scales.actions.task_size)
        if np.shape(actions) not in (flat, (*batch, *self.scales.actions.shape)):
            raise InputError(
                f"those observations need actions of shape {flat}, not {np.shape(actions)}."
            )
        given = (np.reshape(actions, flat) - self.origin.action).astype(np.float32)
        if not self.scales.actions.holds(given):
            raise InputError(f"{self.env} has {self.scales.actions}. Give none but those.")
        return given

    def centred(self, flat: np.ndarray) -> np.ndarray:
        """Return flat observations as the device takes them."""
        return (flat - self.origin.observation).astype(np.float32)

    def in_task_units(self, action: np.ndarray) -> np.ndarray:
        """Return an action that the device has given."""
        return action + self.origin.action if np.any(self.origin.action) else action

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

        inputs = jax.tree.map(padded, (self.centred(observation), state))
        outputs = self.on_device(inputs[0], inputs[1], key)
        action, state = jax.tree.map(
            lambda part: np.array(part)[:count].reshape((*batch, *part.shape[1:])), outputs
        )
        return self.in_task_units(action), state

    def on_device(self, observation: jax.Array, state: Any, key: jax.Array | None) -> Any:
        """Do the part of `act` that JAX can trace, on a batch of `centred` observations."""
        return _act(self.network, self.params, self.encoding, self.scales, observation, state, key)

    def _check_names(self, observation: Mapping[str, Any]) -> None:
        """Parts are joined by sorted name, so other names could put them in another order."""
        given, known = names_of(observation), list(self.parts)
        if len(known) > 1 and given != known and not known[0].startswith(UNNAMED):
            raise InputError(
                f"an observation of {self.env} has the parts {', '.join(known)}, but what was "
                f"given has {', '.join(given)}. Name them alike."
            )

    @functools.cached_property
    def _kept(self) -> dict[tuple[int, ...], Any]:
        """The state that the last call left, under the shape of its batch."""
        return {}

    @functools.cached_property
    def _state_shapes(self) -> list[tuple[int, ...]]:
        return [part.shape for part in jax.tree.leaves(self.initial_state())]

    def save(self, path: Path) -> None:
        """Write the policy with its normaliser, as arrays and JSON."""
        moments, actions, goal = self.scales
        header = {
            "env": self.env,
            "env_kwargs": self.make_env.keywords.values(),
            "time_limit": self.make_env.time_limit,
            "action_limit": self.make_env.action_limit,
            "shapes": [list(self.parts.values()), actions.shape],
            "codec": describe_codec(actions),
            "states": self.encoding.states,
            "parts": list(self.parts),
            "origin": [np.asarray(columns).tolist() for columns in self.origin],
            "step": self.step_count,
            **describe(self.network),
            "observations": dump(self.encoding),
            "score": self.score_scale._asdict(),
        }
        arrays = {"policy": self.params, "normaliser": moments, "action": actions, "goal": goal}
        Archive(header, to_named(arrays)).save(path, "policy")


class Player:
    """Keeps a policy's state through an episode, or through several side by side.

    It takes one of `keys` for each step, and plays the likeliest action if there are none.
    """

    def __init__(self, policy: Policy, keys: Iterator[jax.Array] | None = None) -> None:
        self._policy, self._keys, self._state = policy, keys, None

    def begin(self) -> None:
        """Start afresh."""
        self._state = None

    def __call__(self, observation: np.ndarray) -> np.ndarray:
        """Return the flat actions for flat observations."""
        if self._state is None:
            self._state = self._policy.initial_state(*observation.shape[:-1])
        key = next(self._keys) if self._keys else None
        action, self._state = self._policy.act(observation, self._state, key)
        return action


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
    actions = rebuild_codec(header["codec"], arrays.get("action", {}))
    goal = Goal(**arrays["goal"]) if "goal" in arrays else None
    keywords = Keywords.of(header["env_kwargs"], "env_kwargs")
    return Policy(
        network=rebuild(header),
        params=arrays["policy"],
        encoding=apply(Encoding(states=tuple(header["states"])), header["observations"]),
        scales=Scales(Moments(**arrays["normaliser"]), actions, goal),
        make_env=EnvMaker(header["env"], keywords, header["time_limit"], header["action_limit"]),
        origin=Origin(*map(np.array, header["origin"])),
        parts=dict(zip(header["parts"], header["shapes"][0], strict=True)),
        step_count=header["step"],
        score_scale=ScoreScale(**header["score"]),
    )


@functools.partial(jax.jit, static_argnums=0)
def _blank(network: Any, encoding: Encoding, scales: Scales, observation: jax.Array) -> Any:
    return network.initial_state(encoding.observe(scales, observation))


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
        features = encoding.observe(scales, observation)
        action, state = network.select_action(params, state, features, key)
    return scales.actions.decode(action), state
