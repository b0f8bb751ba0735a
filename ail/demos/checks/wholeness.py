"""Mark the episodes that do not start where the task resets, run in order and end once."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.ends import never_terminates
from ail.demos.checks.jumps import continued
from ail.demos.checks.motion import sample_rows, usual_move
from ail.demos.checks.placing import is_known
from ail.demos.checks.probe import Probe
from ail.demos.checks.replaying import replay_steps, spread, step_at
from ail.envs.names import ADROIT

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
    if (near := probe.start_box(0.25, slack).holds(firsts)).all():
        return ~near
    # One start has to be far out to count, since noise has tails. Most of them need not be.
    outside = ~probe.start_box(0.25, slack, 256).holds(firsts)
    if outside.sum() > max(1, len(firsts) / 4):
        return outside
    return ~probe.start_box(1, slack, 256).holds(firsts)


def _of_order(episodes: Sequence[Episode], probe: Probe) -> Flaws:
    name, (_, moves) = probe.env.name, sample_rows(episodes)
    firsts = np.array([episode.observations[0] for episode in episodes])
    if np.ptp(firsts, axis=0).any():  # or else the task may well end where it always starts
        words = "carry on from the one before without a reset, as when a recording is cut in chunks"
        yield words, [False, *continued(episodes)]
    words = f"do not start where {name} resets, as when only tails were kept or units differ"
    yield words, misplaced_starts(firsts, probe, usual_move(moves)).tolist()
    if _start_near_their_ends(episodes, probe):
        words = f"start much nearer their ends than {name} resets, as when only tails were kept"
        yield words, [True] * len(episodes)


def _start_near_their_ends(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether episodes have a head start, on a task whose resets could give any one of them.

    Each start is ranked among the task's by how far it is from where the other episodes end. The
    ranks of real resets are uniform, so Fisher's method says how likely these are by chance.
    """
    sample = episodes[:: -(-len(episodes) // 20)]
    scale = probe.moves.mean(axis=0)
    firsts, lasts = (np.array([e.observations[time] for e in sample], float) for time in (0, -1))
    moving = (probe.moves > 0).mean(axis=0) > 0.5
    if len(np.unique(firsts, axis=0)) < max(3, len(firsts)) or not moving.any():
        return False

    def way_to_go(starts: np.ndarray) -> np.ndarray:
        apart = (np.abs(starts[:, None] - lasts)[..., moving] / scale[moving]).sum(axis=2)
        return np.asarray(apart.sum(axis=1, keepdims=True) - apart)

    here = way_to_go(firsts).diagonal()
    if np.median(here) > 0.6 * np.median(way_to_go(probe.starts())):
        return False
    ranks = ((way_to_go(probe.starts(256)) <= here).sum(axis=0) + 1) / 257
    surprise = -np.log(ranks).sum()
    chance = np.exp(-surprise) * sum(surprise**k / math.factorial(k) for k in range(len(ranks)))
    # Episodes that terminate seldom share a length, unless they were cut to it.
    longest = max(episode.played for episode in sample)
    cut_alike = sum(e.terminated and e.played == longest for e in sample) > len(sample) / 2
    return bool(chance < (0.05 if cut_alike else 1e-3))


def _terminate_in_replay(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether several steps terminate the task, though their episodes go on."""
    places = spread(episodes, 60)
    places += [(episode, len(episode) - 2) for episode in episodes if places and len(episode) > 1]
    steps = [step_at(episode, time) for episode, time in places if time < len(episode) - 1]
    found = replay_steps(probe.placer, steps)
    return found is not None and sum(played.terminated for _, played in found.pairs) > 1


def _of_ends(episodes: Sequence[Episode], probe: Probe) -> Flaws:
    env, limit = probe.env, probe.env.time_limit or np.inf
    if never_terminates(env):
        return

    def passes_through(episode: Episode) -> bool:
        return any(map(env.terminates_at, episode.observations[1:-1]))

    # A few episodes are enough to show whether there is a fault in how all were flagged.
    sample = episodes[:: -(-len(episodes) // 20)]
    words = f"go on from a state where {env.name} terminates, as when flags are lost"
    judges = env.terminates_at(episodes[0].observations[0]) is not None
    if judges and any(map(passes_through, sample)):
        yield words, list(map(passes_through, episodes))
    elif not judges and _terminate_in_replay(sample, probe):
        yield words, [True] * len(episodes)

    early = [episode.played < limit for episode in episodes]
    asked = [
        short or (judges and e.last_reward is None)
        for e, short in zip(episodes, early, strict=True)
    ]
    answers = [probe.terminates(e) if ask else None for e, ask in zip(episodes, asked, strict=True)]
    words = f"end where {env.name} terminates, but are not flagged in terminals"
    yield (
        words,
        [bool(said) and not e.terminated for e, said in zip(episodes, answers, strict=True)],
    )
    # A file that has lost its final observations shows a termination one step early.
    words = f"are flagged in terminals where {env.name} goes on"
    wrongly = [
        e.terminated and said is False and (not short or (is_known(env) and probe.goes_on(e)))
        for e, said, short in zip(episodes, answers, early, strict=True)
    ]
    yield words, wrongly

    # Without its short episodes, a mean would be that of the episodes that last.
    unexplained = [
        e.played < limit - 1 and said is None for e, said in zip(episodes, answers, strict=True)
    ]
    unexplained[-1] = False  # where the recording stopped
    lengths = [e.played for e, odd in zip(episodes, unexplained, strict=True) if odd]
    stopped_alike = len(lengths) > 1 and len(set(lengths)) == 1
    flagless = not any(episode.terminated for episode in episodes) and not all(early)
    if flagless and not stopped_alike and env.name not in ADROIT:
        yield "stop early without a flag, as when terminations are lost", unexplained
