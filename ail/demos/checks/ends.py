"""Work out where episodes end and which ends are terminations, where their format could not say."""

import dataclasses
import logging

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.jumps import without_jumps
from ail.demos.checks.limits import follows_demos
from ail.demos.checks.probe import Probe
from ail.demos.checks.wholeness import SHUFFLED, are_no_steps
from ail.demos.recording import Ends, Recording

log = logging.getLogger(__name__)

_ROUND = 50  # time limits are multiples of this, and few terminations are


def settle(recording: Recording, probe: Probe | None, source: str) -> list[Episode]:
    """Return episodes without resets inside, rightly `terminated`, and report what was inferred."""
    episodes, ends = recording.episodes, recording.ends
    if probe and are_no_steps(episodes, probe):
        episodes = [dataclasses.replace(episode, flaw=SHUFFLED) for episode in episodes]
    elif probe:
        episodes = without_jumps(recording, probe, source)
    if not (recording.bounded or (probe and probe.env.time_limit and not follows_demos(probe.env))):
        log.warning(
            "%s marks no time limits, so episodes that met one may be joined. Add timeouts, or "
            "name a task that has a time_limit.",
            source,
        )
    if probe and probe.task and probe.task.cuts_demos:
        episodes = _until_they_terminate(episodes, probe, source)

    limit = np.inf if ends is Ends.FALLS else _limit_of_the_recording(episodes, ends, probe)
    ended = [episode.terminated and episode.played < limit for episode in episodes]
    if probe:
        ended = _as_the_task_decides(episodes, ended, ends, probe)
    counts = sum(ended), len(ended)
    if ends is not Ends.FALLS:
        log.warning(
            "%s does not tell terminations from time limits. Going by %s, %d of its %d episodes "
            "terminate. If others do, save terminals and timeouts.",
            *(source, probe.env.name if probe else "their lengths", *counts),
        )
    elif probe and ended != [episode.terminated for episode in episodes]:
        text = "%s has flags that %s contradicts, so %d of its %d episodes terminate."
        log.warning(text, source, probe.env.name, *counts)
    return [
        episode if end == episode.terminated else dataclasses.replace(episode, terminated=end)
        for episode, end in zip(episodes, ended, strict=True)
    ]


def _limit_of_the_recording(episodes: list[Episode], ends: Ends, probe: Probe | None) -> int:
    """Return the length from which an end is a time limit's."""
    lengths = [episode.played for episode in episodes]
    longest, shared = max(lengths), lengths.count(max(lengths)) > 1
    if not (limit := probe and probe.env.time_limit):
        # Among many lengths, one that is neither round nor shared is no sign of a limit.
        odd = probe is None and len(set(lengths)) > 2 and not shared
        return longest if longest % _ROUND == 0 or (ends is Ends.DONES and not odd) else longest + 1
    own = ends is Ends.DONES and shared and (longest % _ROUND == 0 or longest == min(lengths))
    return min(limit, longest) if own else limit


def _as_the_task_decides(
    episodes: list[Episode], flags: list[bool], ends: Ends, probe: Probe
) -> list[bool]:
    """Return which episodes terminate. People stop recording at the goal, and flag that as done."""
    env, exact = probe.env, ends is Ends.FALLS
    if probe.terminates is False:
        return [False] * len(episodes)
    endings = [None if e.played == env.time_limit else probe.ending(e) for e in episodes]
    if not any(endings) and any(flags):
        doubted = ends is Ends.DONES or all(
            ending is False for ending, flag in zip(endings, flags, strict=True) if flag
        )
        shown = probe.terminates_in_play()
        if shown is False or (doubted and not shown):
            return [False] * len(episodes)

    replays_end = any(endings)

    def judged(episode: Episode, flag: bool, ending: bool | None) -> bool:
        seen = episode.last_reward is None
        if seen and not exact and (said := env.terminates_at(episode.observations[-1])) is not None:
            return bool(said)
        if ending:  # an exact flag that contradicts its final observation is a flaw
            return flag or not (exact and seen)
        # Another's simulator may end on what no replay sets, so it only settles what is in doubt.
        trusted = probe.known or (ends is Ends.DONES and (replays_end or episode is episodes[-1]))
        return flag and not (ending is False and trusted)

    return list(map(judged, episodes, flags, endings))


def _until_they_terminate(episodes: list[Episode], probe: Probe, source: str) -> list[Episode]:
    kept = []
    for episode in episodes:
        over = map(probe.env.terminates_at, episode.observations[1:])
        if stop := next((time for time, ends in enumerate(over, 1) if ends), None):
            part = episode.part(0, stop)
            episode = dataclasses.replace(part, terminated=True, last_reward=None, last_action=None)
        kept.append(episode)
    if cut := sum(new.played < old.played for new, old in zip(kept, episodes, strict=True)):
        log.warning("%d episodes of %s go on after a termination, and end there.", cut, source)
    return kept
