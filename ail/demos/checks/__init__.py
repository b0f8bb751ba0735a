"""Checks of demonstrations: here in themselves, and in the modules against an environment."""

import contextlib
from collections.abc import Iterator, Sequence

from ail.data.episode import Episode
from ail.errors import InputError


@contextlib.contextmanager
def numbered(path: object, number: int) -> Iterator[None]:
    """Say which episode of which file an `Episode`'s complaint is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}, episode {number}: {error}. Mend or remove it.") from None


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
