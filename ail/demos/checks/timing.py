"""Find actions or rewards that are stored a row away from their step.

A lag of 1 means that a step's value is in the next row, as when a row holds what led to it.
"""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.placing import TOLERANCE, Step
from ail.demos.checks.probe import Probe
from ail.demos.checks.replaying import replay_steps, spread, step_at

_LAGS = (1, -1)
_STEPS = 30


def action_lag(episodes: Sequence[Episode], probe: Probe) -> int:
    """Return the lag at which the actions explain the observations, if that is clearly not 0.

    Only steps at which the action changes can tell, and an expert may seldom change it.
    """
    for lag in _LAGS:
        stored, moved = _where_actions_change(episodes, lag)
        if not stored:
            continue
        if (here := replay_steps(probe.placer, stored)) is None:
            if _predicts_better(moved, stored, probe):
                return lag
        elif here.share < 0.5:
            there = replay_steps(probe.placer, moved)
            if there and there.share > here.share + 0.3:
                return lag
    return 0


def reward_lag(episodes: Sequence[Episode], probe: Probe) -> int:
    """Return the lag at which the rewards are the task's, if that is clearly not 0."""
    # A sparse reward changes only at the ends of an episode.
    edges = [
        (e, t) for e in episodes[:5] for t in (0, 1, len(e) - 2, len(e) - 1) if 0 <= t < len(e)
    ]
    places = spread(episodes, _STEPS)
    if episodes[0].rewards is None or not places:
        return 0
    if not probe.placer:
        return int(_start_with_a_dummy(episodes, probe))
    replayed = [
        (episode.with_last_step()["rewards"], time, found.replayed_reward)
        for episode, time in places + edges
        if (found := replay_steps(probe.placer, [step_at(episode, time)])) and found.share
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


def _where_actions_change(episodes: Sequence[Episode], lag: int) -> tuple[list[Step], list[Step]]:
    """Return some steps with their stored actions, and again with those `lag` rows on."""
    stored, moved = [], []
    chosen = episodes[:: -(-len(episodes) // _STEPS)]
    for episode in chosen:
        if episode.actions is None or len(episode) < 2:
            continue
        changes = np.abs(np.diff(episode.actions.astype(float), axis=0)).max(axis=1)
        times = np.flatnonzero(changes > 0.1 * changes.max()) + (lag < 0)
        for time in times[:: max(1, len(times) * len(chosen) // _STEPS)]:
            stored.append(step_at(episode, time))
            moved.append(stored[-1]._replace(action=episode.actions[time + lag]))
    return stored, moved


def _predicts_better(moved: list[Step], stored: list[Step], probe: Probe) -> bool:
    """Compare the two under a linear model of the environment's own steps, where one fits."""
    space = probe.env.action_space

    def regression(steps: list[Step]) -> tuple[np.ndarray, np.ndarray]:
        inputs = [np.r_[s.observation, np.clip(s.action, space.low, space.high), 1] for s in steps]
        return np.array(inputs), np.array([s.successor - s.observation for s in steps])

    inputs, moves = regression(probe.steps)
    if len(stored) < 10 or 4 * inputs.shape[1] > len(inputs):
        return False
    weights = np.linalg.lstsq(inputs, moves)[0]
    linear = (moves - inputs @ weights).var(axis=0) < 0.2 * moves.var(axis=0)
    here, there = (
        np.median(np.abs(outputs - given @ weights), axis=0)[linear]
        for given, outputs in map(regression, (stored, moved))
    )
    return bool(((there < 0.3 * here) & (here > TOLERANCE)).any())


def _start_with_a_dummy(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether every first reward is exactly 0, on a task whose steps never give that."""
    firsts = [episode.rewards[0] for episode in episodes if episode.rewards is not None]
    seconds = [e.rewards[1] for e in episodes if e.rewards is not None and len(e) > 1]
    if any(firsts) or not seconds or not all(seconds) or not all(s.reward for s in probe.steps):
        return False
    # A cost of speed or effort is 0 at rest, so the task has the last word.
    env, actions = probe.env, episodes[0].actions
    env.reset(seed=0)
    assert actions is not None
    return env.step(np.clip(actions[0], env.action_space.low, env.action_space.high))[1] != 0
