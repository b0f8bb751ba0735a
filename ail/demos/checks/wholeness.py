"""Mark the episodes that do not start where the task resets, run in order and end once."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe
from ail.demos.checks.replaying import pace, some

RARE = 0.01
"""A share of flawed episodes so small that leaving them out does not bias the rest."""
SHUFFLED = "do not move as steps do, as when rows are shuffled or thinned, or go on after an end"


def are_no_steps(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether most rows stand alone, lie anywhere from the last, or go at another pace."""
    lasting = probe.env.time_limit != 1 and probe.own.terminated.mean() < 0.3
    if lasting and len(episodes) > 10 and np.median(list(map(len, episodes))) == 1:
        return True
    rows, moves = probe.steps.observations, np.abs(probe.steps.moves)
    apart = np.abs(rows - np.random.default_rng(0).permutation(rows)).mean(axis=0)
    too_far = (moves > 1.5 * np.abs(probe.own.moves).max(axis=0)).mean(axis=0) > 0.1
    if len(rows) >= 50 and (moves.mean(axis=0) >= 0.5 * apart).all() and too_far.any():
        return True
    return not 1 / 1.5 < pace(probe) < 1.5


def with_flaws(episodes: Sequence[Episode], probe: Probe) -> list[Episode]:
    """Return the episodes, each with the first reason why its return cannot be trusted."""
    marked = list(episodes)
    for flaw, found in _flaws(episodes, probe):
        for i in np.flatnonzero(np.broadcast_to(found, len(marked))):
            marked[i] = dataclasses.replace(marked[i], flaw=marked[i].flaw or flaw)
    return marked


def _flaws(episodes: Sequence[Episode], probe: Probe) -> Iterator[tuple[str, Any]]:
    """Yield words that follow "episodes", and whether they are true of each or of all."""
    env, limit = probe.env, probe.env.time_limit or np.inf
    firsts, lasts = (np.array([e.observations[time] for e in episodes], float) for time in (0, -1))
    if np.ptp(firsts, axis=0).any():  # or else the task may well end where it always starts
        words = "start where the one before ends, as with stored resets or rows after an end"
        yield words, np.r_[False, (firsts[1:] == lasts[:-1]).all(axis=1)]
    # One start has to be far out to count, since noise has tails. Most of them need not be.
    if (outside := ~probe.could_start(firsts, 0.25, 1)).any():
        most = (~probe.could_start(firsts, 0.25, 1, 256)).sum() > max(1, len(firsts) / 4)
        outside = ~probe.could_start(firsts, 0.25 if most else 1, 1, 256)
    words = f"do not start where {env.name} resets, as when only tails were kept or units differ"
    yield words, outside | _have_a_head_start(firsts[:50], lasts[:50], probe)
    if probe.terminates is False:
        return

    words = f"go on from a state where {env.name} terminates, as when flags are lost"
    if env.terminates_at(firsts[0]) is not None:
        # A few show whether there is a fault in how all were flagged.
        if any(any(map(env.terminates_at, e.observations[1:-1])) for e in probe.sample[:20]):
            yield words, [any(map(env.terminates_at, e.observations[1:-1])) for e in episodes]
    elif probe.replayer and probe.acted:
        inner = np.r_[probe.times[1:] > 0, False]
        last_but_one = inner & ~np.r_[inner[1:], False]
        steps = probe.steps.at(np.union1d(some(inner, 60), some(last_but_one, 20)))
        if inner.any():
            played = probe.replayer.replay(steps)
            ends = played.terminated & probe.reaches(played.successors, steps.successors)
            yield words, ends.sum() > 1
    unflagged = [not e.terminated and e.played < limit and bool(probe.ending(e)) for e in episodes]
    yield f"end where {env.name} terminates, but are not flagged in terminals", unflagged


def _have_a_head_start(firsts: np.ndarray, lasts: np.ndarray, probe: Probe) -> bool:
    """Whether episodes start much nearer to where the others end than chance would put resets."""
    if len(np.unique(firsts, axis=0)) < max(3, len(firsts)):
        return False
    goals = (lasts.sum(axis=0) - lasts) / (len(lasts) - 1)
    here, there = (
        np.abs((starts - goals) / probe.spread).sum(axis=-1)
        for starts in (firsts, probe.starts()[:, None])
    )
    return bool(
        there.mean() - here.mean() > max(0.4 * there.mean(), 3 * there.std() / len(here) ** 0.5)
    )
