"""Compare observations with what the task says and shows of its own, and name what differs."""

import itertools
from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe, sample_rows
from ail.demos.checks.replayer import TOLERANCE, clipped, usual_move
from ail.demos.checks.replaying import LEAST_SHARE, Replayed
from ail.demos.checks.wholeness import misplaced_starts
from ail.envs.protocol import Environment

_MOST_PARTS = 5  # whose every order is tried


def fault_in_observations(
    episodes: Sequence[Episode], probe: Probe, replayed: Replayed | None
) -> str | None:
    """Return the likeliest reason why the observations are not the task's, if they are not."""
    env, (rows, moves) = probe.env, sample_rows(episodes)
    if replayed and replayed.share >= LEAST_SHARE:
        return _constant_on_one_side(rows, replayed, env)
    firsts, slack = np.array([episode.observations[0] for episode in episodes]), usual_move(moves)
    misplaced, outside = misplaced_starts(firsts, probe, slack).mean() > 0.5, _outside(rows, probe)
    if misplaced and (order := _other_order(firsts, probe, slack)):
        return (
            f"the parts of an observation seem to be in the order {', '.join(order)}, but ail "
            f"joins those of {env.name} by sorted key. Put the columns in that order, or save "
            "each part under its key"
        )
    varied = rows[:, np.ptp(rows, axis=0) > 0]
    unit = (np.abs(varied.mean(axis=0)) < 0.3) & (np.abs(varied.std(axis=0) - 1) < 0.3)
    if (replayed or misplaced or outside.any()) and varied.size and unit.mean() > 0.9:
        return (
            "the columns have means near 0 and standard deviations near 1, so they seem to have "
            "been standardised. Give the observations in the task's own units"
        )
    if outside.any():
        return (
            f"{_listed(outside)} outside the observation space of {env.name}. Check their units "
            "and the order of the columns"
        )
    still = (np.ptp(rows, axis=0) == 0) & ((probe.moves != 0).mean(axis=0) > 0.9)
    if still.any() and episodes[0].actions is not None:  # the expert may just never push that way
        seen = [env.reset(seed=0)[0]]
        for action in episodes[0].actions[:30]:
            seen.append((step := env.step(clipped(action, env)))[0])
            if any(step[2:4]):
                break
        still &= (np.diff(seen, axis=0) != 0).mean(axis=0) > 0.5
    return _constant(still, "here", f"in {env.name}") if len(rows) >= 10 and still.any() else None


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


def _outside(rows: np.ndarray, probe: Probe) -> np.ndarray:
    """Return which columns leave their space, of those that the task itself keeps inside it."""
    parts = probe.env.observation_parts.values()
    low, high = (
        np.concatenate([np.full(p.shape, getattr(p, side, edge), float).ravel() for p in parts])
        for side, edge in (("low", -np.inf), ("high", np.inf))
    )
    slack = 0.01 * np.where(np.isfinite(high - low), high - low, 1) + TOLERANCE
    here, there = (
        ((seen < low - slack) | (seen > high + slack)).any(axis=0)
        for seen in (rows, np.array([step.successor for step in probe.steps]))
    )
    return np.asarray(here & ~there)


def _other_order(firsts: np.ndarray, probe: Probe, slack: np.ndarray) -> tuple[str, ...] | None:
    """Return an order of a dictionary's keys under which episodes do start where the task does."""
    sizes = {key: int(np.prod(part.shape)) for key, part in probe.env.observation_parts.items()}
    for order in itertools.permutations(sizes) if len(sizes) <= _MOST_PARTS else []:
        stops = np.cumsum([sizes[key] for key in order])
        places = dict(zip(order, np.split(np.arange(stops[-1]), stops[:-1]), strict=True))
        columns = np.concatenate([places[key] for key in sizes])
        if misplaced_starts(firsts[:, columns], probe, slack[columns]).mean() <= 0.5:
            return order
    return None
