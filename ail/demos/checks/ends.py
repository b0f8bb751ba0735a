"""Work out where episodes end and which ends are falls, where their format could not say."""

import dataclasses
import logging
from collections.abc import Iterator
from typing import Any

from ail.data.episode import Episode
from ail.demos.recording import Ends, Recording
from ail.envs.names import ADROIT, body_of

log = logging.getLogger(__name__)

_NEVER_FALL = {
    *ADROIT,
    "halfcheetah",
    "humanoidstandup",
    "pendulum",
    "pusher",
    "reacher",
    "swimmer",
}
_ROUND = 50  # time limits are multiples of this, and few falls are


def settle(recording: Recording, env: Any | None, source: str) -> list[Episode]:
    """Return the episodes with `terminated` meaning a fall, and report what was inferred."""
    episodes, limit = recording.episodes, env.time_limit if env else None
    if not recording.bounded and limit and env and env.name not in ADROIT:
        episodes = [piece for episode in episodes for piece in _cut(episode, limit)]
        if len(episodes) > len(recording.episodes):
            log.warning("%s marks no time limits, so it is cut every %d steps.", source, limit)
    elif not recording.bounded:
        log.warning(
            "%s marks no time limits, so episodes that met one are joined. Add timeouts, or name a "
            "task that has a time_limit.",
            source,
        )

    if env and body_of(env.name) in _NEVER_FALL:
        if any(episode.terminated for episode in episodes):
            log.warning("%s has no falls, so no end in %s is taken for one.", env.name, source)
        falls = [False] * len(episodes)
    elif recording.ends is Ends.FALLS:
        return episodes
    else:
        falls = _falls(episodes, recording.ends, env)
        log.warning(
            "%s does not tell falls from time limits. Going by %s, %d of its %d episodes end in a "
            "fall.",
            *(source, env.name if env else "their lengths", sum(falls), len(falls)),
        )
    return [
        episode if fell == episode.terminated else dataclasses.replace(episode, terminated=fell)
        for episode, fell in zip(episodes, falls, strict=True)
    ]


def _falls(episodes: list[Episode], ends: Ends, env: Any | None) -> list[bool]:
    lengths, limit = [episode.played for episode in episodes], env.time_limit if env else None
    longest = max(lengths)
    if limit is None:
        limit = longest if ends is Ends.DONES or longest % _ROUND == 0 else longest + 1
    elif (
        ends is Ends.DONES
        and lengths.count(longest) > 1
        and (longest % _ROUND == 0 or longest == min(lengths))
    ):
        limit = min(limit, longest)  # they were recorded under a limit of their own
    judge = getattr(env, "has_fallen", None)
    return [
        bool(judge(episode.observations[-1]))
        if judge and episode.last_reward is None
        else episode.terminated and episode.played < limit
        for episode in episodes
    ]


def _cut(episode: Episode, limit: int) -> Iterator[Episode]:
    """Split a stream in which every `limit`th step is followed by a reset, not by its successor."""
    start = 0
    while start < len(episode):
        stop = min(start + limit - 1, len(episode))
        actions, rewards = (
            None if values is None else values[start:stop]
            for values in (episode.actions, episode.rewards)
        )
        fell, last, lone = episode.terminated, episode.last_reward, episode.last_action
        if stop < len(episode):
            fell, last = False, 0.0 if episode.rewards is None else float(episode.rewards[stop])
            lone = None if episode.actions is None else episode.actions[stop]
        if stop > start:
            yield Episode(
                episode.observations[start : stop + 1], actions, rewards, fell, last, lone
            )
        start += limit
