"""Refuse an environment whose fresh copies, which every evaluation plays, would mislead."""

import contextlib
import copy
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from ail.data.flatten import flatten
from ail.envs.adapter import Adapter
from ail.envs.seeding import Generators
from ail.envs.wrappers import layers
from ail.errors import InputError

log = logging.getLogger(__name__)


def check_copies(env: Adapter, make: Callable[[], Adapter]) -> None:
    """Compare what two new copies of `env` give from the same seed, and from different ones."""
    with contextlib.closing(make()) as first, contextlib.closing(make()) as second:
        if _innermost(first) is _innermost(second):
            raise InputError(f"{env.name} returns one environment twice. Make a new one.")
        fresh, again, other = (_opening(each.env, 0) for each in (first, first, second))
        parts = layers(first.env)
        keeping = [part for part in parts if getattr(part, "update_running_mean", False)]
        if not _alike(fresh, again) and _alike(fresh, other):
            changing = [part for part in parts if not _alike(_opening(part, 0), _opening(part, 0))]
            keeping += [part for part in changing[-1:] if part is not parts[-1]]
    if keeping:
        raise InputError(
            f"{env.name} is wrapped in {type(keeping[0]).__name__}, which keeps running statistics "
            "or other state between episodes, so each copy would be another task. Remove it and "
            "give demonstrations in the task's own units, or fix its statistics."
        )
    if _alike(fresh, again):
        return
    if _in_lockstep(make):
        raise InputError(
            f"{env.name} ignores the seed of its reset, and all its copies go through the same "
            "starts, so an evaluation would repeat one episode. Draw them from that seed."
        )
    log.warning("%s does not repeat itself from a seed, so a run cannot be repeated.", env.name)


def _innermost(env: Any) -> Any:
    return getattr(env.unwrapped, "inner", env.unwrapped)


def _opening(env: Any, seed: int) -> np.ndarray:
    """Return the first two observations and the reward between them, as one vector."""
    space = copy.deepcopy(env.action_space)
    space.seed(0)
    with Generators(env).in_use(seed):
        start = flatten(env.reset(seed=seed)[0])
        return flatten((start, *env.step(space.sample())[:2]))


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=1e-4, atol=1e-6)  # solvers keep a warm start


def _in_lockstep(make: Callable[[], Adapter]) -> bool:
    with contextlib.closing(make()) as one, contextlib.closing(make()) as other:
        first, second = (
            [env.reset(seed=n)[0], env.reset()[0]] for n, env in enumerate((one, other))
        )
    return np.array_equal(first, second) and not np.array_equal(first[0], first[1])
