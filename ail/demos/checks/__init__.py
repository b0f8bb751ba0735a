"""Checks of demonstrations: here in themselves, and in the modules against an environment."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from ail.data.episode import Episode
from ail.errors import InputError


@contextlib.contextmanager
def numbered(path: object, number: int) -> Iterator[None]:
    """Say which episode of which file an `Episode`'s complaint is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}, episode {number}: {error}. Mend or remove it.") from None


def spread_of(rows: np.ndarray) -> np.ndarray:
    """Return each column's range, against which it is measured. A constant one has its size."""
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    return np.where(high > low, high - low, np.where(high, np.abs(high), 1))


def tolerance_of(rows: np.ndarray) -> np.ndarray:
    """Return by how much two values of each column may differ, and still be the same."""
    sample, spread = np.sort(rows[:: 1 + len(rows) // 1000].astype(float), axis=0), spread_of(rows)
    gaps = np.diff(sample, axis=0)  # the least of which shows how a file was rounded
    rounding = np.clip(gaps.min(0, initial=np.inf, where=gaps > 0), 1e-5 * spread, 1e-4 * spread)
    in_float32 = (sample.astype(np.float32) == sample).all(axis=0)
    return np.asarray(rounding + 3e-7 * in_float32 * np.abs(sample).max(axis=0))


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
