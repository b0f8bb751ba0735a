"""Compare observations with what the task says and shows of its own, and name what differs."""

import dataclasses
import itertools
from collections.abc import Sequence

import gymnasium
import numpy as np

from ail.data.episode import Episode
from ail.data.flatten import flatten
from ail.demos.checks.motion import sample_rows, usual_move
from ail.demos.checks.placing import TOLERANCE
from ail.demos.checks.probe import Box, Probe
from ail.demos.checks.replaying import LEAST_SHARE, Replayed, replay_steps, spread, step_at
from ail.demos.checks.wholeness import misplaced_starts
from ail.envs.adapter import Adapter
from ail.envs.protocol import Environment

_MOST_PARTS = 5  # whose every order is tried


def fault_in_observations(
    episodes: Sequence[Episode], probe: Probe, replayed: Replayed | None
) -> str | None:
    """Return the likeliest reason why the observations are not the task's, if they are not."""
    env = probe.env
    if forces := contact_share(episodes, env):
        assert env.task
        return (
            f"{forces:.0%} of the observations hold contact forces, which are always zero in "
            f"{env.name}, so a discriminator can tell them by those alone. Zero the last "
            f"{env.task.contact_columns} columns, unless observations.columns hides them"
        )
    rows, _ = sample_rows(episodes)
    if replayed and replayed.share >= LEAST_SHARE:
        return _constant_on_one_side(rows, replayed, env)
    if replayed or _look_wrong(episodes, probe):
        if order := _other_order(episodes, probe):
            return (
                f"the parts of an observation seem to be in the order {', '.join(order)}, but ail "
                f"joins those of {env.name} by sorted key. Put the columns in that order, or save "
                "each part under its key"
            )
        if _are_standardised(rows):
            return (
                "the columns have means near 0 and standard deviations near 1, so they seem to "
                f"have been standardised{_outside(rows, probe, ', and ') or ''}. Give the "
                "observations in the task's own units"
            )
    if outside := _outside(rows, probe, ""):
        return f"{outside}. Check their units and the order of the columns"
    still = _still_here(episodes, probe) & (np.ptp(rows, axis=0) == 0)
    return _constant(still, "here", f"in {env.name}") if len(rows) >= 10 and still.any() else None


def contact_share(episodes: Sequence[Episode], env: Environment) -> float:
    """Return the share of observations with contact forces, on a task that has none."""
    if not (columns := env.task.contact_columns if env.task else 0):
        return 0
    return np.concatenate([e.observations[:, -columns:].any(axis=1) for e in episodes]).mean()


def _constant_on_one_side(rows: np.ndarray, replayed: Replayed, env: Environment) -> str | None:
    """Compare the same steps: an expert may never touch what a random policy does, or only it."""
    here, there = (np.array([pair[i].successor for pair in replayed.pairs]) for i in (0, 1))
    differ = (np.abs(here - there) > 10 * TOLERANCE).sum(axis=0) > max(1, 0.02 * len(here))
    varies_here, varies_there = np.ptp(rows, axis=0) > 0, np.ptp(there, axis=0) > 0
    if (columns := differ & ~varies_here & varies_there).any():
        return _constant(columns, "here", f"in {env.name}")
    if (columns := differ & varies_here & ~varies_there).any():
        return _constant(columns, f"in {env.name}", "here")
    return None


def _constant(columns: np.ndarray, where: str, elsewhere: str) -> str:
    return (
        f"{_listed(columns)} constant {where} but not {elsewhere}, so a discriminator can tell "
        "demonstrations by that alone. Record them on this version of the task, or hide trailing "
        "columns, such as contact forces, with observations.columns"
    )


def _listed(columns: np.ndarray) -> str:
    numbers = np.flatnonzero(columns).tolist()
    if len(numbers) > 6:
        return f"{len(numbers)} columns from {numbers[0]} to {numbers[-1]} are"
    return f"column {numbers[0]} is" if len(numbers) == 1 else f"columns {str(numbers)[1:-1]} are"


def _still_here(episodes: Sequence[Episode], probe: Probe) -> np.ndarray:
    """Return columns that no step moves here, and nearly every step of the task does."""
    still = ~sample_rows(episodes)[1].any(axis=0) & ((probe.moves > 0).mean(axis=0) > 0.9)
    if not still.any() or episodes[0].actions is None:
        return still
    env, space = probe.env, probe.env.action_space  # the expert may just never push that way
    seen = [env.reset(seed=0)[0]]
    for action in episodes[0].actions[:30]:
        observation, _, terminated, truncated, _ = env.step(np.clip(action, space.low, space.high))
        seen.append(observation)
        if terminated or truncated:
            break
    return still & ((np.diff(seen, axis=0) != 0).mean(axis=0) > 0.5)


def _outside(rows: np.ndarray, probe: Probe, lead: str) -> str | None:
    """Say which columns leave their space, of those that the task itself keeps inside it."""
    if not isinstance(probe.env, Adapter):
        return None
    low, high = (flatten(_bound(probe.env.env.observation_space, side)) for side in Box._fields)
    slack = 0.01 * np.where(np.isfinite(high - low), high - low, 1) + TOLERANCE

    def beyond(observations: np.ndarray) -> np.ndarray:
        return np.asarray((observations < low - slack) | (observations > high + slack))

    found = beyond(rows) & ~beyond(np.array([step.successor for step in probe.steps])).any(axis=0)
    if not found.any():
        return None
    return (
        f"{lead}{_listed(found.any(axis=0))} outside the observation space of {probe.env.name} in "
        f"{max(0.01, found.any(axis=1).mean()):.0%} of the rows"
    )


def _bound(space: gymnasium.Space[object], side: str) -> object:
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _bound(part, side) for key, part in space.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(_bound(part, side) for part in space)
    if isinstance(space, gymnasium.spaces.Box):
        return getattr(space, side).astype(float)
    return np.full(space.shape or (), -np.inf if side == "low" else np.inf)


def _are_standardised(rows: np.ndarray) -> bool:
    varied = rows[:, np.ptp(rows, axis=0) > 0]
    unit = (np.abs(varied.mean(axis=0)) < 0.3) & (np.abs(varied.std(axis=0) - 1) < 0.3)
    return bool(varied.size and unit.mean() > 0.9)


def _look_wrong(episodes: Sequence[Episode], probe: Probe) -> bool:
    rows, moves = sample_rows(episodes)
    firsts = np.array([episode.observations[0] for episode in episodes])
    misplaced = misplaced_starts(firsts, probe, usual_move(moves)).mean() > 0.5
    return bool(misplaced or _outside(rows, probe, "") or _still_here(episodes, probe).any())


def _other_order(episodes: Sequence[Episode], probe: Probe) -> tuple[str, ...] | None:
    """Return an order of a dictionary's keys under which the columns do fit."""
    space = probe.env.env.observation_space if isinstance(probe.env, Adapter) else None
    if not isinstance(space, gymnasium.spaces.Dict):
        return None
    sizes = {key: flatten(_bound(part, "low")).size for key, part in space.items()}
    ours, sample = tuple(sorted(sizes, key=str)), episodes[:: -(-len(episodes) // 10)]
    orders = itertools.permutations(sizes) if len(sizes) <= _MOST_PARTS else [tuple(sizes)]
    for order in orders:
        stops = np.cumsum([sizes[key] for key in order])
        places = dict(zip(order, np.split(np.arange(stops[-1]), stops[:-1]), strict=True))
        columns = np.concatenate([places[key] for key in ours])
        moved = [dataclasses.replace(e, observations=e.observations[:, columns]) for e in sample]
        if order != ours and not _look_wrong(moved, probe):
            found = replay_steps(probe.placer, [step_at(*place) for place in spread(moved, 20)])
            if found is None or found.share >= LEAST_SHARE:
                return tuple(map(str, order))
    return None
