"""What can be seen of a task without its reward, for the rules to go by."""

from typing import NamedTuple

import numpy as np

from ail.data.action_range import range_of
from ail.data.units import measure_play
from ail.envs.protocol import Environment
from ail.tasks import TASKS

_TRIALS, _LONGEST_TRIAL = 3, 500
_BLOWN_UP = 1e18  # whose square is too large for float32
_STEPS, _LONGEST_EPISODE = 2000, 200  # of the random play that each column's spread is taken from


class Traits(NamedTuple):
    """Of an environment, and of the selected demonstrations."""

    actions: int
    columns: int | None
    """The leading columns that hold the whole state, if the task declares that."""
    spread: np.ndarray
    """Each column's standard deviation under random actions. It is 0 past `columns`."""
    floor: np.ndarray
    """What is added to each column's standard deviation in the demonstrations."""
    terminates: bool
    """Whether it falls, or random actions or a demonstration end an episode."""
    falls: bool
    """Whether an episode ends even if nothing is done, as when a body has to balance.

    No discrete action is known to do nothing, so there it goes by random ones.
    """
    has_actions: bool = True
    nvec: tuple[int, ...] = ()
    """How many values each column of a discrete action has. Empty for a continuous one."""
    stir: np.ndarray = np.zeros(())
    """How far each column moves in the median step of random actions."""
    time_limit: int = _LONGEST_EPISODE
    rows: int = 0
    """How many transitions are selected."""
    thinned: bool = False
    """Whether a stride leaves steps out between them."""


def traits_of(env: Environment, bounds: np.ndarray) -> Traits:
    """Measure a task by playing it a little, with actions within `bounds` and the same seeds."""
    falls = any(_play(env, bounds, 0, seed, _LONGEST_TRIAL)[1] for seed in range(_TRIALS))
    ends = falls or any(_play(env, bounds, 1, seed, _LONGEST_TRIAL)[1] for seed in range(_TRIALS))
    columns = TASKS[env.name].state_columns if env.name in TASKS else None
    played: list[np.ndarray] = []
    while (steps := sum(map(len, played))) < _STEPS:
        played.append(np.array(_play(env, bounds, 1, steps, _LONGEST_EPISODE)[0], float))
        played[-1][:, columns or len(played[-1].T) :] = 0
    sound = [rows for rows in played if np.abs(rows).max() < _BLOWN_UP]
    measured = measure_play(sound or [np.zeros_like(played[0])])
    stir = np.median(np.abs(np.concatenate([np.diff(rows, axis=0) for rows in played])), axis=0)
    nvec = range_of(env.action_space).nvec
    return Traits(bounds.shape[1], columns, *measured, ends, falls, nvec=nvec, stir=stir)


def _play(
    env: Environment, bounds: np.ndarray, reach: float, seed: int, steps: int
) -> tuple[list[np.ndarray], bool]:
    """Return an episode's observations, and whether it terminated, under random actions."""
    (low, high), generator = bounds, np.random.default_rng(seed)
    rows, terminated, truncated = [env.reset(seed=seed)[0]], False, False
    space = range_of(env.action_space)
    while not (terminated or truncated) and len(rows) <= steps:
        if space.discrete:
            action = space.draw(generator)
        else:
            action = (high + low + reach * (high - low) * generator.uniform(-1, 1, len(low))) / 2
        observation, _, terminated, truncated, _ = env.step(action)
        rows.append(observation)
    return rows, terminated
