"""Work out where episodes end and which ends are terminations, where their format could not say."""

import dataclasses
import logging

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.jumps import without_jumps
from ail.demos.checks.probe import Probe
from ail.demos.recording import Ends, Recording
from ail.envs.names import ADROIT, body_of
from ail.envs.protocol import Environment

log = logging.getLogger(__name__)

_NEVER_TERMINATE = {
    "door",
    "halfcheetah",
    "hammer",
    "humanoidstandup",
    "pendulum",
    "pusher",
    "reacher",
    "swimmer",
}
_ROUND = 50  # time limits are multiples of this, and few terminations are


def settle(
    recording: Recording, env: Environment | None, source: str, probe: Probe | None = None
) -> list[Episode]:
    """Return episodes without resets inside, rightly `terminated`, and report what was inferred."""
    probe = probe or (Probe(env) if env else None)
    recording = without_jumps(recording, probe, source)
    episodes, limit = recording.episodes, env.time_limit if env else None
    if not recording.bounded and probe and limit and probe.env.name not in ADROIT:
        episodes = _cut_at_limit(episodes, limit, probe, source)
    elif not recording.bounded:
        log.warning(
            "%s marks no time limits, so episodes that met one may be joined. Add timeouts, or "
            "name a task that has a time_limit.",
            source,
        )
    if env and env.name == "pen":
        episodes = _until_the_pen_drops(episodes, env, source)

    if env and never_terminates(env):
        if any(episode.terminated for episode in episodes):
            log.warning(
                "%s never terminates, so every end in %s is a truncation.", env.name, source
            )
        ended = [False] * len(episodes)
    elif recording.ends is Ends.FALLS:
        ended = [episode.terminated or _lost_its_flag(episode, probe) for episode in episodes]
        if lost := sum(ended) - sum(episode.terminated for episode in episodes):
            log.warning(
                "%s has lost the flags of %d terminations, which are restored.", source, lost
            )
    else:
        ended = _terminations(episodes, recording.ends, probe)
        log.warning(
            "%s does not tell terminations from time limits. Going by %s, %d of its %d episodes "
            "terminate.",
            *(source, env.name if env else "their lengths", sum(ended), len(ended)),
        )
    return [
        episode if end == episode.terminated else dataclasses.replace(episode, terminated=end)
        for episode, end in zip(episodes, ended, strict=True)
    ]


def never_terminates(env: Environment) -> bool:
    """Whether a task is known to end by its time limit alone."""
    return body_of(env.name) in _NEVER_TERMINATE


def _lost_its_flag(episode: Episode, probe: Probe | None) -> bool:
    """Whether the step without a successor, at which an episode stops early, terminates it."""
    if probe is None or episode.last_reward is None or episode.played == probe.env.time_limit:
        return False
    return bool(probe.terminates(episode))


def _terminations(episodes: list[Episode], ends: Ends, probe: Probe | None) -> list[bool]:
    lengths = [episode.played for episode in episodes]
    longest, limit = max(lengths), probe.env.time_limit if probe else None
    if limit is None:
        # Among many lengths, one that is neither round nor shared is no sign of a limit.
        odd = probe is None and len(set(lengths)) > 2 and lengths.count(longest) == 1
        timed = longest % _ROUND == 0 or (ends is Ends.DONES and not odd)
        limit = longest if timed else longest + 1
    elif (
        ends is Ends.DONES
        and lengths.count(longest) > 1
        and (longest % _ROUND == 0 or longest == min(lengths))
    ):
        limit = min(limit, longest)  # they were recorded under a limit of their own
    guesses = [episode.terminated and episode.played < limit for episode in episodes]
    if probe is None:
        return guesses

    answers = [probe.terminates(episode) for episode in episodes]
    # A replay that goes on counts against a guess if the task's terminations show in replays, or
    # if the only guess is where the recording stops.
    shown = any(answers) or not any(guesses[:-1])

    def judged(episode: Episode, guess: bool, answer: bool | None) -> bool:
        seen = episode.last_reward is None
        if seen and probe.env.terminates_at(episode.observations[-1]) is not None:
            return bool(answer)
        if answer:
            return episode.played != probe.env.time_limit
        doubted = ends is Ends.DONES and (shown or answer is not None)
        return guess and not (doubted and probe.goes_on(episode))

    return list(map(judged, episodes, guesses, answers))


def _cut_at_limit(episodes: list[Episode], limit: int, probe: Probe, source: str) -> list[Episode]:
    """Split streams in which every `limit`th step is followed by a reset, not by its successor."""
    pieces, cuts = [], []
    for episode in episodes:
        for start in range(0, len(episode), limit):
            stop = min(start + limit - 1, len(episode))
            if stop > start:
                whole = stop - start == len(episode)
                pieces.append(episode if whole else episode.part(start, stop))
            if start:
                cuts.append(episode.observations[start - 1 : start + 1].astype(float))
    if not cuts:
        return pieces or episodes
    log.warning("%s marks no time limits, so it is cut every %d steps.", source, limit)
    before, after = np.array(cuts).swapaxes(0, 1)
    found = np.abs(after - before).sum(axis=1)
    of_a_reset = np.median(np.abs(probe.starts() - before[:, None]).sum(axis=2), axis=1)
    if (found < 0.1 * of_a_reset).mean() <= 0.25:
        return pieces
    flaw = f"run on without a reset at the time limit of {limit} steps"
    return [dataclasses.replace(piece, flaw=piece.flaw or flaw) for piece in pieces]


def _until_the_pen_drops(episodes: list[Episode], env: Environment, source: str) -> list[Episode]:
    """End episodes as the task does. Gymnasium-Robotics' pen, which Minari's sets use, goes on."""
    kept, shortened = [], 0
    for episode in episodes:
        dropped = (
            t for t in range(1, len(episode) + 1) if env.terminates_at(episode.observations[t])
        )
        if stop := next(dropped, None):
            shortened += stop < episode.played
            ending = {"terminated": True, "last_reward": None, "last_action": None}
            episode = dataclasses.replace(episode.part(0, stop), **ending)  # type: ignore[arg-type]
        kept.append(episode)
    if shortened:
        log.warning(
            "%d episodes of %s go on after the pen drops, and end there.", shortened, source
        )
    return kept
