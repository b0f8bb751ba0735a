"""Demonstrations that are given from Python."""

from collections.abc import Iterable
from typing import Any

from ail.data.episode import Episode
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording
from ail.errors import InputError


def read_arrays(given: Any, source: object) -> Recording:
    """Return the episodes in a mapping of flat columns, or in a sequence with an item for each."""
    if isinstance(given, Episode) or hasattr(given, "keys"):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(
            f"demos is of type {type(given).__name__}. Give a name, a path, a mapping of columns "
            "or a list of episodes."
        )
    return read_items(list(given), source)
