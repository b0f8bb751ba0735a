"""Find the resets and gaps that a file has stored as transitions, and cut them out."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe, sample_rows
from ail.demos.checks.replayer import Transition, is_known, usual_move
from ail.demos.checks.replaying import pace, replay, steps_at, telling
from ail.demos.checks.timing import action_lag
from ail.demos.recording import Ends, Recording

log = logging.getLogger(__name__)

SHUFFLED = "do not move as steps do, as when rows are shuffled or thinned, or actions scaled"
_MOST_REPLAYS, _PATIENCE = 20_000, 300
_NARROW_COLUMNS = 6  # no step lands by chance in so many narrow ranges at once


def without_jumps(recording: Recording, probe: Probe | None, source: str) -> Recording:
    """Return episodes in which every transition is a step. With no task, only ends are mended."""
    episodes = recording.episodes
    if not (probe or any(continued(episodes))):
        return recording
    rows, moves = sample_rows(episodes)
    usual = usual_move(moves)
    if probe and _are_no_steps(episodes, rows, moves, probe):
        return recording._replace(
            episodes=[dataclasses.replace(e, flaw=SHUFFLED) for e in episodes]
        )
    usual = np.maximum(usual, usual_move(np.abs(probe.moves))) if probe else usual
    episodes = _mend_ends(episodes, moves, usual, probe, source)
    if probe is None:
        return recording._replace(episodes=episodes)
    jumps = _find(episodes, recording.bounded, rows, usual, probe)
    if count := sum(map(len, jumps)):
        log.warning(
            "%s has %d transitions that are resets or gaps. It is cut there.", source, count
        )
    pieces = [
        _ended_by_reset(piece, recording.ends, probe) if by_reset else piece
        for episode, times in zip(episodes, jumps, strict=True)
        for piece, by_reset in _cut(episode, times)
    ]
    return recording._replace(episodes=pieces or episodes)


def continued(episodes: Sequence[Episode]) -> list[bool]:
    """Return, for each episode but the last, whether the next starts at its last observation."""
    return [
        first.last_reward is None and np.array_equal(first.observations[-1], then.observations[0])
        for first, then in itertools.pairwise(episodes)
    ]


def _are_no_steps(
    episodes: list[Episode], rows: np.ndarray, moves: np.ndarray, probe: Probe
) -> bool:
    """Whether most rows stand alone, lie anywhere from the last, or go at another pace."""
    lasting = probe.env.time_limit != 1 and np.mean([s.terminated for s in probe.steps]) < 0.3
    if lasting and len(episodes) > 10 and np.median(list(map(len, episodes))) == 1:
        return True
    apart = np.abs(rows - np.random.default_rng(0).permutation(rows)).mean(axis=0)
    too_far = (moves > 1.5 * np.abs(probe.moves).max(axis=0)).mean(axis=0) > 0.1
    if len(rows) >= 50 and (moves.mean(axis=0) >= 0.5 * apart).all() and too_far.any():
        return True
    return not 1 / 1.5 < pace(episodes, probe) < 1.5


def _mend_ends(
    episodes: list[Episode], moves: np.ndarray, usual: np.ndarray, probe: Probe | None, source: str
) -> list[Episode]:
    """Take out the resets that vector environments leave where one episode meets the next.

    One reset can look like a step, so all of a file's vote together.
    """
    if not (joined := set(np.flatnonzero(continued(episodes)).tolist())):
        return episodes
    scale = np.where(usual > 0, usual, np.inf)
    large = 1.5 * np.quantile((moves / scale).max(axis=1), 0.9)

    def resets(steps: Sequence[np.ndarray]) -> float:
        """Return over 1 if pairs of observations are mostly resets, and the more the clearer."""
        before, after = np.array(steps, float).reshape(len(steps), 2, -1).swapaxes(0, 1)
        if not large or (probe and probe.could_start(after, 0.1 * usual).mean() <= 0.5):
            return 0
        return float(np.median((np.abs(after - before) / scale).max(axis=1)) / large)

    as_successor = resets([episodes[i].observations[-2:] for i in joined])
    as_step = resets([episodes[i + 1].observations[:2] for i in joined])
    rewards = [paid for i in joined if (paid := episodes[i + 1].rewards) is not None]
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
    for i, episode in enumerate(episodes):  # an environment's last has no next one to show it
        over = probe and (episode.terminated or episode.played == probe.env.time_limit)
        if episode.last_reward is None and resets([episode.observations[-2:]]) > (0 if over else 1):
            joined.add(i)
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


def _find(
    episodes: list[Episode], bounded: bool, rows: np.ndarray, usual: np.ndarray, probe: Probe
) -> list[dict[int, bool]]:
    """Return the times of each episode's jumps, and whether each is a reset.

    A replay decides, beginning with the steps that stand out. Without one, their size has to.
    """
    sample = replay(probe.replayer, steps_at(telling(episodes, probe.env, 40)))
    share = sample.share if sample and not action_lag(episodes, probe) else 0
    spikes, found = _by_size(episodes, bounded, rows, usual, probe)
    starts, waited = np.cumsum([0, *map(len, episodes)]), 0
    for row in np.lexsort((-spikes, ~found))[:_MOST_REPLAYS] if share >= 0.9 else []:
        number = np.searchsorted(starts, row, "right") - 1
        (step,) = steps_at([(episodes[number], row - starts[number])])
        if (refuted := _refuted(step, usual, probe, exact=share == 1)) is not None:
            found[row] = refuted
        if (waited := 0 if found[row] else waited + 1) > _PATIENCE:
            break

    jumps, may_push = [], bounded and not is_known(probe.env)
    for episode, marked in zip(episodes, np.split(found, starts[1:-1]), strict=True):
        seen, last = episode.observations, len(episode) - 1
        at_start = probe.could_start(seen[1:][marked], 0.1 * usual).tolist()
        times = dict(zip(np.flatnonzero(marked).tolist(), at_start, strict=True))
        if may_push and episode.played == probe.env.time_limit:  # so no row is missing
            times = {last: True} if times.get(last) else {}
        if not times.get(last, True):
            del times[last]  # a task may end in a state of its own
        # TFDS and others write zeros for a final observation that they lack.
        if not seen[-1].any() and (np.abs(seen[-2]) > 3 * usual)[usual > 0].any():
            times[last] = True
        jumps.append(times)
    return jumps


def _by_size(
    episodes: list[Episode], bounded: bool, rows: np.ndarray, usual: np.ndarray, probe: Probe
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each step stands out from its two, and whether it seems a reset or a gap."""
    large = np.maximum(3 * usual, 1.5 * np.abs(probe.moves).max(axis=0))
    # Where a task can start almost anywhere, a fast move says nothing against a file's own marks.
    resets_show = not bounded or probe.could_start(rows, 0.1 * usual).mean() < 0.25
    bulk = np.subtract(*np.quantile(rows, [0.95, 0.05], axis=0))
    narrow = ((3 * np.ptp(probe.starts(), axis=0) < bulk) & (usual > 0)).sum() >= _NARROW_COLUMNS
    # A collision turns velocities at once, but only missing rows make what drifts leap.
    own = probe.moves - probe.moves.mean(axis=0)
    drifting = (own[1:] * own[:-1]).mean(axis=0) > 0.5 * own.var(axis=0)
    spikes, found = [], []
    for episode in episodes:
        signed = np.diff(episode.observations.astype(np.float32), axis=0)
        around = np.pad(signed, [(1, 1), (0, 0)], mode="reflect" if len(signed) > 1 else "constant")
        odd = np.minimum(np.abs(signed - around[:-2]), np.abs(signed - around[2:]))
        leaps = (np.abs(signed) > large) & (odd > np.abs(signed) / 2) & (usual > 0)
        at_start = probe.could_start(episode.observations, 0.1 * usual)
        resets = ~at_start[:-1] & (odd > usual).any(axis=1) if narrow else leaps.any(axis=1)
        gaps = leaps[:, drifting].sum(axis=1) > max(1, drifting.sum() / 2)
        spikes.append((odd / np.where(usual > 0, usual, np.inf)).mean(axis=1))
        found.append(np.where(at_start[1:], resets & resets_show, gaps))
    return np.concatenate(spikes), np.concatenate(found)


def _refuted(step: Transition, usual: np.ndarray, probe: Probe, *, exact: bool) -> bool | None:
    """Whether a replay comes out far from the file's step, or None if it cannot be replayed."""
    if not (replayer := probe.replayer) or not replayer.gives_state(step.observation):
        return None
    played, scale = replayer.play(*step[:2]), usual[: replayer.columns]
    error = replayer.error(played, step.successor)
    far = (error > 0.5 * scale)[scale > 0]
    # A reset can land nearby. But contacts make MuJoCo's own steps sensitive to rounding.
    smooth = exact and not hasattr(probe.env.unwrapped, "model")
    off = far.any() or (smooth and (error > 100 * replayer.tolerance).any())
    if 2 * far.sum() <= len(far) and not (off and probe.could_start(step.successor, 0.1 * usual)):
        return False
    # A task that respawns its agent does not repeat that step under another seed.
    return replayer.reaches(replayer.play(*step[:2], seed=1), played.successor)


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
    if ends is Ends.DONES:  # in such a file, the task is asked about every end
        return dataclasses.replace(piece, terminated=True)
    if piece.played < (probe.env.time_limit or np.inf) - 1 and probe.ending(piece) is None:
        flaw = "are reset before the time limit without a flag, as when terminations are lost"
        return dataclasses.replace(piece, flaw=piece.flaw or flaw)
    return piece
