"""Play recorded actions in a simulator, to see whether it does what the recording did."""

import numpy as np

from ail.data.action_range import range_of
from ail.demos.checks import spread_of
from ail.demos.checks.probe import Probe
from ail.demos.checks.replayer import Steps, clipped

LEAST_SHARE = 0.25  # real files replay 46% to 100% on their own physics, and hardly any on others


def some(chosen: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` evenly spread rows of those that are `chosen`."""
    rows = np.flatnonzero(chosen)
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def telling(probe: Probe, count: int) -> Steps:
    """Return steps that a slip would spoil.

    A step at rest replays at any rate, and an action that is idle or at its bounds at any scale.
    """
    space, actions = range_of(probe.env.action_space), probe.steps.actions
    effort = np.abs(clipped(actions, probe.env) - np.median(actions, axis=0))
    inside = space.discrete | (space.low < actions) & (actions < space.high)
    acting = (effort > 0.05 * effort.max(axis=0)) & inside
    moves = np.abs(probe.steps.moves)
    moving = (moves > np.maximum(4 * probe.tolerance, 0.05 * moves.max(axis=0))).any(axis=1)
    enough = (rows for rows in (moving & acting.any(axis=1), moving) if rows.sum() >= 10)
    return probe.steps.at(some(next(enough, np.ones_like(moving)), count))


def replayed(steps: Steps, probe: Probe) -> np.ndarray | None:
    """Return whether each step that can be replayed reaches its successor, or None if none can."""
    if not (probe.replayer and probe.acted and len(steps.rewards)):
        return None
    played = probe.replayer.replay(steps)
    usable = ~np.isnan(played.rewards)
    return probe.reaches(played.successors, steps.successors)[usable] if usable.any() else None


def pace(probe: Probe) -> float:
    """Return how many times as far as the task's own steps the recorded ones go, or else 1.

    Without actions it goes by the columns that none changes much, as velocities decide positions.
    """
    reached = replayed(steps := telling(probe, 40), probe)
    if not probe.replayer or (reached is not None and reached.mean() >= LEAST_SHARE):
        return 1
    others = steps if probe.acted else steps._replace(actions=steps.actions[::-1])
    one, other = probe.replayer.replay(steps).moves, probe.replayer.replay(others).moves
    usable = np.abs(one - other) < 0.25 * np.abs(one)
    usable &= (usable.mean(axis=0) > 0.5) & (np.abs(one) > 4 * probe.tolerance)
    usable[:, probe.replayer.columns :] = False
    return float(np.median(np.abs(steps.moves[usable] / one[usable]))) if usable.any() else 1


def actions_are_shifted(probe: Probe) -> bool:
    """Whether the next row's actions, or the last's, explain the steps at which they differ."""
    for lag in (1, -1) if probe.acted else ():
        others = np.roll(actions := probe.steps.actions, -lag, axis=0)
        differ = (np.abs(others - actions) > 0.1 * spread_of(actions)).any(axis=1)
        rows = some(differ & (np.roll(probe.times, -lag) == probe.times + lag), 30)
        if explain_better(others[rows], probe.steps.at(rows), probe):
            return True
    return False


def explain_better(actions: np.ndarray, steps: Steps, probe: Probe) -> bool:
    """Whether other actions do, in a replay or else under a linear model of the task's steps."""
    changed, own = steps._replace(actions=actions), probe.own
    if (reached := replayed(steps, probe)) is not None:
        better = replayed(changed, probe) if reached.mean() < 0.5 else None
        return better is not None and bool(better.mean() > reached.mean() + 0.3)
    known = np.c_[own.observations, own.actions]
    if len(actions) < 10 or 4 * known.shape[1] > len(known):
        return False

    def inputs(given: Steps) -> np.ndarray:
        both = np.c_[given.observations, clipped(given.actions, probe.env)]
        return np.asarray(np.c_[(both - known.mean(axis=0)) / spread_of(known), np.ones(len(both))])

    weights = np.linalg.lstsq(inputs(own), own.moves)[0]
    linear = (own.moves - inputs(own) @ weights).var(axis=0) < 0.2 * own.moves.var(axis=0)
    here, there = (np.median(np.abs(s.moves - inputs(s) @ weights), 0) for s in (steps, changed))
    return bool((linear & (there < 0.3 * here) & (here > probe.tolerance)).any())
