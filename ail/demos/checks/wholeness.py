"""Mark the episodes that do not start where the task resets, run in order and end once."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from ail.data.episode import Episode
from ail.demos.checks.jumps import continued
from ail.demos.checks.probe import Probe, sample_rows, some
from ail.demos.checks.replayer import usual_move
from ail.demos.checks.replaying import replay, spread, steps_at

RARE = 0.01
"""A share of flawed episodes so small that leaving them out does not bias the rest."""

Flaws = Iterator[tuple[str, Sequence[bool]]]
"""Words that follow "episodes", and the episodes that they are true of."""


def with_flaws(episodes: Sequence[Episode], probe: Probe) -> list[Episode]:
    """Return the episodes, each with the first reason why its return cannot be trusted."""
    marked = list(episodes)
    for flaw, found in (*_of_order(episodes, probe), *_of_ends(episodes, probe)):
        for i in np.flatnonzero(found):
            if not marked[i].flaw:
                marked[i] = dataclasses.replace(marked[i], flaw=flaw)
    return marked


def misplaced_starts(firsts: np.ndarray, probe: Probe, slack: np.ndarray) -> np.ndarray:
    """Return which first observations no reset gives, even by `slack`."""
    if (near := probe.could_start(firsts, slack, 0.25)).all():
        return ~near
    # One start has to be far out to count, since noise has tails. Most of them need not be.
    outside = ~probe.could_start(firsts, slack, 0.25, 256)
    if outside.sum() > max(1, len(firsts) / 4):
        return outside
    return ~probe.could_start(firsts, slack, 1, 256)


def _of_order(episodes: Sequence[Episode], probe: Probe) -> Flaws:
    name, (_, moves) = probe.env.name, sample_rows(episodes)
    firsts = np.array([episode.observations[0] for episode in episodes])
    if np.ptp(firsts, axis=0).any():  # or else the task may well end where it always starts
        words = "carry on from the one before without a reset, as when a recording is cut in chunks"
        yield words, [False, *continued(episodes)]
    words = f"do not start where {name} resets, as when only tails were kept or units differ"
    yield words, misplaced_starts(firsts, probe, usual_move(moves)).tolist()
    words = f"start much nearer their ends than {name} resets, as when only tails were kept"
    yield words, [_have_a_head_start(some(episodes, 20), probe)] * len(episodes)


def _have_a_head_start(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether episodes start nearer to where the others end than chance would put resets."""
    firsts, lasts = (np.array([e.observations[time] for e in episodes], float) for time in (0, -1))
    moving = (probe.moves != 0).mean(axis=0) > 0.5
    if len(np.unique(firsts, axis=0)) < max(3, len(firsts)) or not moving.any():
        return False

    def way_to_go(starts: np.ndarray) -> np.ndarray:
        apart = np.abs(starts[:, None] - lasts)[..., moving] / np.abs(probe.moves).mean(0)[moving]
        return np.asarray(apart.sum(axis=(1, 2))[:, None] - apart.sum(axis=2))

    here = way_to_go(firsts).diagonal()
    if np.median(here) > 0.6 * np.median(way_to_go(probe.starts())):
        return False
    ranks = ((way_to_go(probe.starts(256)) <= here).sum(axis=0) + 1) / 257  # uniform, for resets
    # Episodes that terminate seldom share a length, unless they were cut to it.
    longest = max(episode.played for episode in episodes)
    cut_alike = sum(e.terminated and e.played == longest for e in episodes) > len(episodes) / 2
    chance = special.chdtrc(2 * len(ranks), -2 * np.log(ranks).sum())  # by Fisher's method
    return bool(chance < (0.05 if cut_alike else 1e-3))


def _of_ends(episodes: Sequence[Episode], probe: Probe) -> Flaws:
    env, limit = probe.env, probe.env.time_limit or np.inf
    if probe.terminates is False:
        return
    words = f"go on from a state where {env.name} terminates, as when flags are lost"
    sample = some(episodes, 20)  # a few show whether there is a fault in how all were flagged
    if env.terminates_at(episodes[0].observations[0]) is None:
        places = spread(sample, 60) + [(episode, len(episode) - 2) for episode in sample]
        found = replay(probe.replayer, steps_at([(e, t) for e, t in places if 0 <= t < len(e) - 1]))
        if found and sum(played.terminated for _, played in found.pairs) > 1:
            yield words, [True] * len(episodes)
    elif any(any(map(env.terminates_at, e.observations[1:-1])) for e in sample):
        yield words, [any(map(env.terminates_at, e.observations[1:-1])) for e in episodes]

    unflagged = [not e.terminated and e.played < limit and bool(probe.ending(e)) for e in episodes]
    yield f"end where {env.name} terminates, but are not flagged in terminals", unflagged
