"""Demonstrations that are given from Python."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ail.data.episode import Episode
from ail.demos.formats import read_paths
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording
from ail.errors import InputError


def read_arrays(given: Any, source: object) -> Recording:
    """Return the episodes in a mapping of flat columns, or in a list of episodes or of paths."""
    if isinstance(given, Episode) or hasattr(given, "keys"):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(
            f"demos is of type {type(given).__name__}. Give a name, a path, a mapping of columns "
            "or a list of episodes or paths."
        )
    if (items := list(given)) and all(isinstance(item, str | os.PathLike) for item in items):
        return read_paths([Path(item).expanduser() for item in items])
    return read_items(items, source)
