"""Find the resets and gaps that a file has stored as transitions, and cut them out."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.motion import Motion
from ail.demos.checks.placing import TOLERANCE, Placer, is_known
from ail.demos.checks.probe import Box, Probe
from ail.demos.checks.replaying import replay_steps, spread, step_at
from ail.demos.checks.timing import action_lag
from ail.demos.recording import Ends, Recording

log = logging.getLogger(__name__)

SHUFFLED = "jump at most steps, as when rows are shuffled or thinned"
_MOST_REPLAYS = 20_000


def without_jumps(recording: Recording, probe: Probe | None, source: str) -> Recording:
    """Return episodes in which every transition is a step. With no task, only ends are mended."""
    episodes = recording.episodes
    if not (probe or any(continued(episodes))):
        return recording
    motion = Motion(episodes, probe)
    if probe and (motion.is_shuffled(probe) or _are_single_steps(episodes, probe)):
        return recording._replace(
            episodes=[dataclasses.replace(e, flaw=SHUFFLED) for e in episodes]
        )
    recording = recording._replace(episodes=_mend_ends(episodes, motion, probe, source))
    if probe is None:
        return recording
    jumps = _find(recording, motion, probe)
    if count := sum(map(len, jumps)):
        log.warning(
            "%s has %d transitions that are resets or gaps, and no steps of %s. Its episodes are "
            "cut there.",
            *(source, count, probe.env.name),
        )
    pieces = []
    for episode, times in zip(recording.episodes, jumps, strict=True):
        pieces += [
            _ended_by_reset(piece, recording.ends, probe) if by_reset else piece
            for piece, by_reset in _cut(episode, times)
        ]
    return recording._replace(episodes=pieces or recording.episodes)


def continued(episodes: Sequence[Episode]) -> list[bool]:
    """Return, for each episode but the last, whether the next starts at its last observation."""
    return [
        first.last_reward is None and np.array_equal(first.observations[-1], then.observations[0])
        for first, then in itertools.pairwise(episodes)
    ]


def _are_single_steps(episodes: Sequence[Episode], probe: Probe) -> bool:
    """Whether most rows stand alone, on a task whose episodes last longer."""
    lasting = probe.env.time_limit != 1 and np.mean([s.terminated for s in probe.steps]) < 0.3
    return bool(lasting and len(episodes) > 10 and np.median(list(map(len, episodes))) == 1)


def _mend_ends(
    episodes: list[Episode], motion: Motion, probe: Probe | None, source: str
) -> list[Episode]:
    """Take out the resets that vector environments leave where one episode meets the next.

    One reset can look like a step, so all of a file's vote together.
    """
    joined = set(np.flatnonzero(continued(episodes)).tolist())
    if not joined:
        return episodes
    ending, following = ([episodes[i + offset] for i in joined] for offset in (0, 1))
    as_successor = motion.resets([episode.observations[-2:] for episode in ending])
    as_step = motion.resets([episode.observations[:2] for episode in following])
    rewards = [episode.rewards for episode in following if episode.rewards is not None]
    unrewarded = not any(values[0] for values in rewards)  # as Gymnasium's reset step is
    unusually = bool(rewards) and all(values[1:3].all() for values in rewards)
    if unrewarded and (as_step > max(1, as_successor) or (unusually and as_successor <= 1)):
        log.warning("%s stores %d resets as steps, which are left out.", source, len(joined))
        return [
            episode.part(1, len(episode)) if i - 1 in joined else episode
            for i, episode in enumerate(episodes)
            if len(episode) > 1 or i - 1 not in joined
        ]
    if as_successor <= 1:
        return episodes

    def ends_in_reset(episode: Episode) -> bool:
        over = episode.terminated or (probe and episode.played == probe.env.time_limit)
        jumps = motion.resets([episode.observations[-2:]]) > (0 if over and probe else 1)
        return episode.last_reward is None and jumps

    joined |= {
        i for i, episode in enumerate(episodes) if i not in joined and ends_in_reset(episode)
    }
    log.warning(
        "%s gives %d episodes the next reset as their last successor. Those successors are left "
        "out, so each such episode loses its last action.",
        *(source, len(joined)),
    )
    return [
        piece
        for i, episode in enumerate(episodes)
        for piece, _ in _cut(episode, {len(episode) - 1: True} if i in joined else {})
    ]


def _find(recording: Recording, motion: Motion, probe: Probe) -> list[dict[int, bool]]:
    """Return the times of each episode's jumps, and whether each is a reset."""
    episodes, placer, limit = recording.episodes, probe.placer, probe.env.time_limit
    assert motion.start
    sample = replay_steps(placer, [step_at(*place) for place in spread(episodes, 40)])
    times, spikes = zip(*(_by_size(episode, motion, probe) for episode in episodes), strict=True)
    if placer and sample and sample.share >= 0.9:
        refuted = _by_replay(episodes, spikes, motion, placer, exact=sample.share == 1)
        if any(refuted) and not action_lag(episodes, probe):
            times = tuple(sized | more for sized, more in zip(times, refuted, strict=True))

    jumps = []
    for episode, found in zip(episodes, times, strict=True):
        if placer and episode.actions is not None:
            found = {time for time in found if not _replays(episode, time, motion, placer)}
        seen = episode.observations
        resets = {time: bool(motion.start.holds(seen[time + 1])) for time in sorted(found)}
        if not resets.get(len(episode) - 1, True) and seen[-1].any():
            del resets[len(episode) - 1]  # a task may end in a state of its own
        jumps.append(resets)
    if motion.telling or not recording.bounded or (placer and is_known(probe.env)):
        return jumps
    return _without_pushes(episodes, jumps, motion, limit)


def _without_pushes(
    episodes: list[Episode], jumps: list[dict[int, bool]], motion: Motion, limit: int | None
) -> list[dict[int, bool]]:
    """Some tasks push or respawn their agent. Believe a file whose episodes end properly anyway."""
    assert motion.start
    anywhere = motion.start.holds(motion.rows).mean() > 0.25  # so any jump looks like a reset
    ended = [i for i, e in enumerate(episodes) if e.terminated and e.played < (limit or np.inf)]
    timed = [i for i, episode in enumerate(episodes) if episode.played == limit]
    jumps = list(jumps)
    if anywhere and ended:
        # A reset before the time limit follows a termination, and so a state like the last ones.
        lasts = np.array([episodes[i].observations[-1] for i in ended], float)
        extra = 0.25 * np.ptp(lasts, axis=0) + 2 * motion.usual
        ends = Box(lasts.min(axis=0) - extra, lasts.max(axis=0) + extra)
        for i in ended:
            seen = episodes[i].observations
            jumps[i] = {time: reset for time, reset in jumps[i].items() if ends.holds(seen[time])}
        if sum(bool(jumps[i]) for i in ended) > max(1, len(ended) / 3):
            timed += ended
    for i in timed:
        # The last successor can still be false: zeros, or a start that no step would reach.
        episode, last = episodes[i], len(episodes[i]) - 1
        false = episode.last_reward is None and not (anywhere and episode.observations[-1].any())
        jumps[i] = {time: reset for time, reset in jumps[i].items() if false and time == last}
    return jumps


def _by_size(episode: Episode, motion: Motion, probe: Probe) -> tuple[set[int], np.ndarray]:
    """Return the steps that are too large to be any, and how far each stands out from its two."""
    assert motion.start
    seen, moving = episode.observations, motion.moving
    signed = np.diff(seen[:, moving].astype(np.float32), axis=0)
    moves, usual = np.abs(signed), motion.usual[moving].astype(np.float32)
    around = np.pad(signed, [(1, 1), (0, 0)], mode="reflect" if len(signed) > 1 else "constant")
    odd = np.minimum(np.abs(signed - around[:-2]), np.abs(signed - around[2:])) / usual
    spikes = odd.mean(axis=1) if moving.any() else np.zeros(len(episode))
    at_start = motion.start.holds(seen)
    if motion.telling:
        found = at_start[1:] & ~at_start[:-1] & (moves > usual).any(axis=1)
    else:
        large = np.maximum(3 * usual, 1.5 * probe.moves[:, moving].max(axis=0))
        abrupt = (moves > large) & (odd * usual > moves / 2)
        # An angle that wraps crosses its whole range. So may a reset, to a start at one end of it.
        spans = motion.spans[moving]
        unwrapped = abrupt & (np.abs(spans - moves) > large)
        resets = np.where(
            np.ptp(probe.starts()[:, moving], axis=0) > 0.7 * spans, unwrapped, abrupt
        )
        # A collision turns velocities at once, but only missing rows make positions leap.
        steady = probe.steady[moving] if probe.steady[moving].any() else moving[moving]
        gaps = 2 * unwrapped[:, steady].sum(axis=1) > steady.sum()
        found = np.where(at_start[1:], resets.any(axis=1), gaps)
    # TFDS and others write zeros for a final observation that they lack.
    found[-1] |= not seen[-1].any() and motion.size(np.abs(seen[-2:-1]))[0] > 3
    return set(np.flatnonzero(found).tolist()), spikes


def _by_replay(
    episodes: list[Episode],
    spikes: Sequence[np.ndarray],
    motion: Motion,
    placer: Placer,
    *,
    exact: bool,
) -> list[set[int]]:
    """Replay the steps that stand out most, and return those that come out far from the file's."""
    starts = np.cumsum([0, *map(len, episodes)])
    # Contacts make MuJoCo's steps sensitive to rounding, and its resets are found by their size.
    contacts = hasattr(placer.env.unwrapped, "model")
    patience, refuted = 100 if contacts else 1000, [set[int]() for _ in episodes]
    moving, waited = motion.moving[: placer.columns], 0
    for row in np.argsort(-np.concatenate(spikes), kind="stable")[:_MOST_REPLAYS]:
        number = int(np.searchsorted(starts, row, "right")) - 1
        step = step_at(episodes[number], time := int(row - starts[number]))
        if (waited := waited + 1) > patience or not moving.any():
            break
        if placer.can_place(step.observation):
            error = placer.error(placer.play(step.observation, step.action), step.successor)[moving]
            far = np.median(error / motion.usual[: placer.columns][moving]) > 0.5
            # Versions of a task differ a little in rare states, so a small error must be a reset's.
            off = exact and not contacts and error.max() > 100 * TOLERANCE
            if far or (off and motion.start and motion.start.holds(step.successor)):
                refuted[number].add(time)
                waited = 0
    return refuted


def _replays(episode: Episode, time: int, motion: Motion, placer: Placer) -> bool:
    """Whether the simulator takes a step much as the file does, however large it is."""
    step, moving = step_at(episode, time), motion.moving[: placer.columns]
    error = placer.error(placer.play(step.observation, step.action), step.successor)
    move = np.abs(step.successor - step.observation)[: placer.columns]
    return bool(error[moving].sum() <= 0.05 * move[moving].sum())


def _cut(episode: Episode, jumps: dict[int, bool]) -> Iterator[tuple[Episode, bool]]:
    """Yield the stretches between jumps, and whether a reset that nothing flags ends each."""
    if not jumps:
        yield episode, False
        return
    start, flaw = 0, episode.flaw
    for stop, is_reset in [*jumps.items(), (len(episode), True)]:
        last = stop >= episode.played - 1
        if stop > start:
            piece = episode.part(start, stop)
            piece = dataclasses.replace(piece, terminated=last and episode.terminated, flaw=flaw)
            yield piece, is_reset and not last
        start = stop + 1
        flaw = episode.flaw if is_reset else "follow a jump, as when rows are missing"


def _ended_by_reset(piece: Episode, ends: Ends, probe: Probe) -> Episode:
    """Say what is known of why an episode ended, where only the next one's start shows it."""
    if ends is Ends.DONES and not probe.goes_on(piece):  # such a file leaves every end to a guess
        return dataclasses.replace(piece, terminated=True)
    if piece.played < (probe.env.time_limit or np.inf) - 1 and probe.terminates(piece) is None:
        flaw = "are reset before the time limit without a flag, as when terminations are lost"
        return dataclasses.replace(piece, flaw=piece.flaw or flaw)
    return piece
