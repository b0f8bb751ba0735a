"""Cut episodes at the resets, gaps and padding that a file has stored as steps."""

import dataclasses
import itertools
import logging

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.limits import follows_demos
from ail.demos.checks.probe import Probe
from ail.demos.checks.replayer import usual_move
from ail.demos.checks.replaying import actions_are_shifted, replayed, telling
from ail.demos.recording import Recording

log = logging.getLogger(__name__)

_MOST_REPLAYS, _PATIENCE = 20_000, 300
_UNFLAGGED = "lie beside a reset or a gap that nothing flags"


def without_zeros(recording: Recording, source: str) -> Recording:
    """Leave out the rows of zeros that pad episodes, or that a buffer has left unused."""
    kept = []
    for episode in recording.episodes:
        seen = episode.observations
        if not seen[-1].any():
            if not (last := np.flatnonzero(seen.reshape(len(seen), -1).any(axis=1)).max(initial=0)):
                continue
            # A task can really come to rest at zero.
            leaps = np.abs(seen[last]) > 3 * usual_move(
                np.diff(seen[: last + 1].astype(float), axis=0)
            )
            if leaps.any() and (episode.rewards is None or not episode.rewards[last + 1 :].any()):
                episode = dataclasses.replace(episode.part(0, last), terminated=episode.terminated)
        kept.append(episode)
    if kept and (lost := sum(map(len, recording.episodes)) - sum(map(len, kept))):
        log.warning("%s has %d unused rows of zeros, which are left out.", source, lost)
    return recording._replace(episodes=kept or recording.episodes)


def without_jumps(recording: Recording, probe: Probe, source: str) -> list[Episode]:
    """Return the stretches between jumps. A file that marks no time limits has one at each."""
    episodes, limit, pieces = recording.episodes, probe.env.time_limit, []
    for episode, times in zip(episodes, _find(episodes, recording.bounded, probe), strict=True):
        if recording.bounded and episode.played == limit and not probe.known:
            times &= {len(episode) - 1}  # no row is missing, so the task may have been pushed
        seen, flaw = episode.observations, None
        if not probe.could_start(seen[[time + 1 for time in times]]).all():
            flaw = _UNFLAGGED
        if limit and not (recording.bounded or follows_demos(probe.env)):
            stretches = itertools.pairwise([-1, *sorted(times), len(episode)])
            limits = [
                time for start, stop in stretches for time in range(start + limit, stop, limit)
            ]
            flaw = flaw or _run_on(seen, np.setdiff1d(limits, len(episode) - 1).astype(int), probe)
            times |= set(limits)
        pieces += _cut(episode, sorted(times), probe, flaw) if times else [episode]
    if lost := sum(map(len, episodes)) - sum(map(len, pieces)):
        log.warning("%s has %d resets or gaps that nothing flags. It is cut there.", source, lost)
    return pieces or episodes


def _find(episodes: list[Episode], bounded: bool, probe: Probe) -> list[set[int]]:
    """Return the times of each episode's jumps.

    A replay decides, beginning with the steps that stand out. Without one, their size has to.
    """
    large = np.maximum(3 * probe.usual, 1.5 * np.abs(probe.own.moves).max(axis=0))
    # Where a task can start almost anywhere, a fast move says nothing against a file's own marks.
    resets_show = not bounded or probe.could_start(probe.steps.observations).mean() < 0.25
    # A collision turns velocities at once, but only missing rows make what drifts leap.
    own = probe.own.moves - probe.own.moves.mean(axis=0)
    drifting = (own[1:] * own[:-1]).mean(axis=0) > 0.5 * own.var(axis=0)
    spikes, leaps = [], []
    for episode in episodes:
        moves = np.diff(episode.observations.astype(float), axis=0)
        around = np.pad(moves, [(1, 1), (0, 0)], mode="reflect" if len(moves) > 1 else "constant")
        odd = np.minimum(np.abs(moves - around[:-2]), np.abs(moves - around[2:]))
        spikes.append((odd / np.where(probe.usual > 0, probe.usual, np.inf)).mean(axis=1))
        leapt = (np.minimum(2 * odd, np.abs(moves)) > large) & (probe.usual > 0)
        gaps = leapt[:, drifting].sum(axis=1) > max(1, drifting.sum() / 2)
        resets = leapt.any(axis=1) & resets_show
        leaps.append(np.where(probe.could_start(episode.observations[1:]), resets, gaps))
    found, starts, waited = np.concatenate(leaps), np.cumsum([0, *map(len, episodes)]), 0
    reached = replayed(telling(probe, 40), probe)
    if reached is not None and reached.mean() >= 0.9 and not actions_are_shifted(probe):
        for row in np.lexsort((-np.concatenate(spikes), ~found))[:_MOST_REPLAYS]:
            number = np.searchsorted(starts, row, "right") - 1
            if (refuted := _refuted(episodes[number], row - starts[number], probe)) is not None:
                found[row] = refuted
            if (waited := 0 if found[row] else waited + 1) > _PATIENCE:
                break
    return [set(np.flatnonzero(marked).tolist()) for marked in np.split(found, starts[1:-1])]


def _refuted(episode: Episode, time: int, probe: Probe) -> bool | None:
    """Whether a replay comes out far from a step, or None if it cannot be replayed."""
    assert probe.replayer
    assert episode.actions is not None
    (before, after), action = episode.observations[time : time + 2], episode.actions[time]
    reward, played, _ = probe.replayer.play(before, action)
    if np.isnan(reward):
        return None
    far = (np.abs(played - after) > 0.5 * probe.usual)[: probe.replayer.columns]
    if far.mean() <= 0.5 and not (far.any() and probe.could_start(after)):
        return False
    # A task that respawns its agent does not repeat that step under another seed.
    return bool(probe.reaches(probe.replayer.play(before, action, seed=1)[1], played))


def _run_on(seen: np.ndarray, times: np.ndarray, probe: Probe) -> str | None:
    """Return a flaw if the steps at `times` are much shorter than resets would be."""
    found = np.abs((seen[times + 1] - seen[times]) / probe.spread).sum(axis=1)
    of_resets = np.abs((probe.starts() - seen[times, None]) / probe.spread).sum(axis=2)
    short = (found < 0.1 * np.median(of_resets, axis=1)).sum() > len(times) / 4
    return "run on without a reset at the time limit" if short else None


def _cut(episode: Episode, times: list[int], probe: Probe, flaw: str | None) -> list[Episode]:
    """Return the stretches between `times`. All have a flaw unless the task explains each end."""
    pieces, limit = [], probe.env.time_limit or np.inf
    for start, stop in zip([0, *np.add(times, 1)], [*times, len(episode)], strict=True):
        if stop > start:
            piece, last = episode.part(start, stop), stop >= episode.played - 1
            ended = episode.terminated if last else bool(probe.ending(piece))
            if not (last or ended or piece.played >= limit - 1):
                flaw = _UNFLAGGED
            pieces.append(dataclasses.replace(piece, terminated=ended))
    return [dataclasses.replace(piece, flaw=piece.flaw or flaw) for piece in pieces]
