"""Play recorded actions in a simulator, to see whether it does what the recording did."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe
from ail.demos.checks.replayer import TOLERANCE, Replayer, Transition, clipped, replayer_of
from ail.demos.checks.stored_states import set_stored_state
from ail.envs.protocol import Environment

LEAST_SHARE = 0.25  # real files replay 46% to 100% on their own physics, and none on others


class Replayed(NamedTuple):
    """How transitions came out when each was played from its own observation."""

    tried: int
    share: float
    """Of those that reached their successors. A median error misleads."""
    pairs: Sequence[tuple[Transition, Transition]]
    """Each of those, as recorded and as replayed."""


def replay(replayer: Replayer | None, steps: Sequence[Transition]) -> Replayed | None:
    """Replay those of some transitions whose observations give the state, if any do."""
    if replayer is None or not steps:
        return None
    usable, pairs = [step for step in steps if replayer.gives_state(step.observation)], []
    for step in usable:
        if replayer.reaches(played := replayer.play(*step[:2]), step.successor):
            # An action beyond the bounds may have been charged for as recorded, or as clipped.
            if ((within := clipped(step.action, replayer.env)) != step.action).any():
                both = played, replayer.play(step.observation, within)
                played = min(both, key=lambda either: abs(either.reward - step.reward))
            pairs.append((step, played))
    return Replayed(len(usable), len(pairs) / len(usable), pairs) if usable else None


def spread(episodes: Sequence[Episode], count: int) -> list[tuple[Episode, int]]:
    """Return the episode and the time of about `count` evenly spread steps."""
    return _spread_over(episodes, [np.ones(len(episode), bool) for episode in episodes], count)


def telling(episodes: Sequence[Episode], env: Environment, count: int) -> list[tuple[Episode, int]]:
    """Return such steps among those that a slip would spoil.

    A step at rest replays at any rate, and an action that is idle or at its bounds at any scale.
    """
    moving: list[Any] = [
        (np.abs(np.diff(e.observations, axis=0)) > 4 * TOLERANCE).any(1) for e in episodes
    ]
    taken = [clipped(e.actions, env) for e in episodes if e.actions is not None]
    least, space = 0.05 * max((np.abs(part).max() for part in taken), default=0), env.action_space
    acting = [
        moves & ((np.abs(part) > least) & (space.low < part) & (part < space.high)).any(axis=1)
        for moves, part in zip(moving, taken, strict=False)
    ]
    for chosen in (acting, moving):
        if sum(rows.sum() for rows in chosen) >= 10:
            return _spread_over(episodes, chosen, count)
    return spread(episodes, count)


def steps_at(places: Sequence[tuple[Episode, int]]) -> list[Transition]:
    """Return the transitions at some times of some episodes, if those have actions."""
    return [
        Transition(
            episode.observations[time],
            episode.actions[time],
            np.nan if episode.rewards is None else float(episode.rewards[time]),
            episode.observations[time + 1],
        )
        for episode, time in places
        if episode.actions is not None
    ]


def pace(episodes: Sequence[Episode], probe: Probe) -> float:
    """Return how many times as far as the task's own steps the recorded ones go, or else 1.

    It goes by the columns whose next move no action changes much, as velocities decide positions'.
    """
    replayer, places = probe.replayer, telling(episodes, probe.env, 40)
    recorded = replay(replayer, steps_at(places))
    if not replayer or (recorded and recorded.share >= LEAST_SHARE):
        return 1
    before, after = (np.array([e.observations[t + k] for e, t in places], float) for k in (0, 1))

    def moves(steps: Sequence[Transition]) -> np.ndarray:
        pairs = zip(before, steps, strict=False)
        return np.array([replayer.play(seen, step.action).successor - seen for seen, step in pairs])

    one, other = moves(probe.steps), moves(probe.steps[len(places) :])
    usable = np.abs(one - other) < 0.25 * np.abs(one)
    usable &= (usable.mean(axis=0) > 0.5) & (np.arange(usable.shape[1]) < replayer.columns)
    if not usable.any() and recorded:
        usable = np.isfinite(one := moves(steps_at(places)))
    usable &= np.abs(one) > 4 * TOLERANCE
    return float(np.median(np.abs((after - before)[usable] / one[usable]))) if usable.any() else 1


def follow(env: Environment, episode: Episode) -> Iterator[None] | None:
    """Return what leaves `env` in each of an episode's states in turn, if anything can."""
    replayer = replayer_of(env)
    env.reset(seed=0)
    if not (replayer or (episode.actions is not None and set_stored_state(env, episode.start))):
        return None

    def steps() -> Iterator[None]:
        for time in range(len(episode)):
            if replayer:
                replayer.set_state(episode.observations[time])
            yield
            if episode.actions is not None:  # which carries on the positions that are not observed
                env.step(episode.actions[time])

    return steps()


def _spread_over(
    episodes: Sequence[Episode], chosen: Sequence[np.ndarray], count: int
) -> list[tuple[Episode, int]]:
    starts, rows = np.cumsum([0, *map(len, episodes)]), np.flatnonzero(np.concatenate(chosen))
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))]
    numbers = np.searchsorted(starts, rows, "right") - 1
    return [(episodes[n], int(row - starts[n])) for n, row in zip(numbers, rows, strict=True)]
