"""The errors that a user can put right."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad settings, data or paths. The message names the cause and the remedy."""


class UnsoundError(InputError):
    """Demonstrations could be read, but hold values that nothing can train on."""


class BusyError(InputError):
    """Another process holds a directory."""


class StorageError(OSError):
    """A file could not be written. What was on disk before is intact."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest one if any."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(known)}.")
