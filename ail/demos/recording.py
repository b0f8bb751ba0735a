"""What a reader returns: episodes, and how much their format could say about their ends."""

import enum
from typing import NamedTuple

from ail.data.episode import Episode


class Ends(enum.Enum):
    """What `terminated` means in episodes as they were read."""

    FALLS = enum.auto()
    """A termination, which the format tells from a time limit."""
    TERMINALS = enum.auto()
    """Said to be a termination, by a format in which time limits have no flag of their own."""
    DONES = enum.auto()
    """An end of either kind."""


class Recording(NamedTuple):
    """The content of a source, before anything is inferred from the task."""

    episodes: list[Episode]
    ends: Ends = Ends.FALLS
    bounded: bool = True
    """If not, one episode may be several, with nothing to mark the time limits between them."""
    parts: tuple[tuple[str, int], ...] = ()
    """The name and size of each part of an observation, as they were joined, if it had several."""
