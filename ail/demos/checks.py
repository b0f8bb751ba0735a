"""Whether demonstrations are sound, and whether they fit a task."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.errors import InputError

log = logging.getLogger(__name__)


@contextlib.contextmanager
def numbered(path: Path, number: int) -> Iterator[None]:
    """Say which episode of which file an `Episode`'s complaint is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, episode {number}: {error}. Mend or remove it.") from None


def check_alike(episodes: Sequence[Episode], source: str) -> None:
    """Refuse episodes that differ in shape or type, and so are not one dataset."""

    def layout(episode: Episode) -> str:
        columns = (episode.observations, episode.actions, episode.rewards)
        return ", ".join(f"{c.dtype}{list(c.shape[1:])}" for c in columns if c is not None)

    for number, episode in enumerate(episodes):
        if layout(episode) != layout(episodes[0]):
            raise InputError(
                f"{source} mixes observations, actions and rewards of {layout(episodes[0])} in "
                f"episode 0 with {layout(episode)} in episode {number}. Give one dataset alone."
            )


def check_fit(episodes: Sequence[Episode], source: str, name: str, env: Any) -> None:
    """Refuse episodes of another shape than the task's; give notice of actions out of bounds."""
    found = (episodes[0].observations.shape[1:], episodes[0].actions.shape[1:])
    wanted = (env.observation_space.shape, env.action_space.shape)
    if found != wanted:
        raise InputError(
            f"{source} has observations of shape {found[0]} and actions of shape {found[1]}, "
            f"but {name} has {wanted[0]} and {wanted[1]}. Check --env and --demos."
        )
    actions = np.concatenate([episode.actions for episode in episodes])
    beyond = np.maximum(env.action_space.low - actions, actions - env.action_space.high) > 1e-5
    if beyond.any():
        log.warning(
            "%.1f%% of the action values in %s lie outside %s's bounds, reaching %.3g. Training "
            "clips them, as the simulator does.",
            *(100 * beyond.mean(), source, name, np.abs(actions).max()),
        )
