"""Choose the episodes and transitions to learn from, by content and never by file order."""

import hashlib
from collections.abc import Sequence

from ail.data.episode import Episode
from ail.errors import InputError


def select(
    episodes: Sequence[Episode], trajectories: int, stride: int, seed: int
) -> list[tuple[Episode, range]]:
    """Return `trajectories` episodes, each with every `stride`th step from a random offset.

    At one seed, a selection of fewer trajectories is the start of one of more.
    """
    if trajectories > len(episodes):
        raise InputError(
            f"demos.trajectories is {trajectories}, but the source has only {len(episodes)} "
            "episodes. Ask for that many or fewer."
        )

    def lot(episode: Episode, purpose: str) -> int:
        # A hash, unlike a library's generator, draws the same in every version.
        return int(hashlib.sha256(f"{seed}/{purpose}/{episode.digest}".encode()).hexdigest(), 16)

    chosen = sorted(episodes, key=lambda episode: lot(episode, "order"))[:trajectories]
    return [
        (episode, range(lot(episode, "offset") % min(stride, len(episode)), len(episode), stride))
        for episode in chosen
    ]


def digest(episodes: Sequence[Episode]) -> str:
    """Return a SHA-256 of a set of episodes, whatever their order and file format."""
    return hashlib.sha256("".join(sorted(e.digest for e in episodes)).encode()).hexdigest()
