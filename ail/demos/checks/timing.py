"""Find actions or rewards that are stored a row away from their step, and actions scaled down.

A lag of 1 means that a step's value is in the next row, as when a row holds what led to it.
"""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe, some
from ail.demos.checks.replayer import TOLERANCE, Transition, clipped
from ail.demos.checks.replaying import replay, spread, steps_at

_LAGS = (1, -1)
_STEPS = 30


def action_lag(episodes: Sequence[Episode], probe: Probe) -> int:
    """Return the lag at which the actions explain the observations, if that is clearly not 0.

    Only steps at which the action changes can tell, and an expert may seldom change it.
    """
    chosen = some(episodes, _STEPS)
    for lag in _LAGS:
        places, others = [], []
        for episode in chosen:
            if episode.actions is not None and len(episode) > 1:
                changes = np.abs(np.diff(episode.actions.astype(float), axis=0)).max(axis=1)
                times = np.flatnonzero(changes > 0.1 * changes.max()) + (lag < 0)
                times = times[:: max(1, len(times) * len(chosen) // _STEPS)]
                places += [(episode, time) for time in times.tolist()]
                others += list(episode.actions[times + lag])
        if explain_better(others, steps_at(places), probe):
            return lag
    return 0


def reward_lag(episodes: Sequence[Episode], probe: Probe) -> int:
    """Return the lag at which the rewards are the task's, if that is clearly not 0."""
    paid = [episode.rewards for episode in episodes if episode.rewards is not None]
    if not paid or episodes[0].actions is None:
        return 0
    if not probe.replayer:  # then look for a dummy first reward, which the task does not give
        if any(rewards[0] or not rewards[1:2].all() for rewards in paid):
            return 0
        probe.env.reset(seed=0)
        first = probe.env.step(clipped(episodes[0].actions[0], probe.env))[1]
        return int(first != 0 and all(step.reward for step in probe.steps))
    # A sparse reward changes only at the ends of an episode.
    edges = [(e, t % len(e)) for e in episodes[:5] for t in (0, 1, -2, -1)]
    replayed = [
        (episode.with_last_step()["rewards"], time, found.pairs[0][1].reward)
        for episode, time in spread(episodes, _STEPS) + edges
        if (found := replay(probe.replayer, steps_at([(episode, time)]))) and found.pairs
    ]
    for lag in _LAGS:
        errors = [
            np.abs(rewards[[time, time + lag]] - reward)
            for rewards, time, reward in replayed
            if 0 <= time + lag < len(rewards)
        ]
        here, there = np.sum(errors, axis=0) if errors else (0, 0)
        if here > 10 * TOLERANCE and there < 0.1 * here:
            return lag
    return 0


def explain_better(actions: Sequence[np.ndarray], stored: list[Transition], probe: Probe) -> bool:
    """Whether other actions do, in a replay or else under a linear model of the task's steps."""
    changed = [step._replace(action=other) for step, other in zip(stored, actions, strict=True)]
    if replayed := replay(probe.replayer, stored):
        better = replayed.share < 0.5 and replay(probe.replayer, changed)
        return bool(better and better.share > replayed.share + 0.3)

    def regression(steps: list[Transition]) -> tuple[np.ndarray, np.ndarray]:
        inputs = [np.r_[s.observation, clipped(s.action, probe.env), 1] for s in steps]
        return np.array(inputs), np.array([s.successor - s.observation for s in steps])

    inputs, moves = regression(probe.steps)
    if len(stored) < 10 or 4 * inputs.shape[1] > len(inputs):
        return False
    weights = np.linalg.lstsq(inputs, moves)[0]
    linear = (moves - inputs @ weights).var(axis=0) < 0.2 * moves.var(axis=0)
    here, there = (
        np.median(np.abs(outputs - given @ weights), axis=0)[linear]
        for given, outputs in map(regression, (stored, changed))
    )
    return bool(((there < 0.3 * here) & (here > TOLERANCE)).any())
