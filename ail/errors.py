"""The errors that a user can put right."""

import contextlib
import difflib
import logging
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path


class InputError(ValueError):
    """Bad settings, data or paths. The message names the cause and the remedy."""


class UnsoundError(InputError):
    """Demonstrations could be read, but hold values that nothing can train on."""


class BusyError(InputError):
    """Another process holds a directory."""


class Divergence(FloatingPointError):
    """A run's numbers have stopped being finite. The message names the first that did."""


class StorageError(OSError):
    """A file could not be written. What was on disk before is intact."""


def missing_extra(what: str, extra: str) -> InputError:
    """Return the error for `what`, which needs an extra that is not installed.

    The command names ail's folder, since the name alone could fetch a stranger's package.
    """
    checkout = Path(__file__).parents[1]
    if (checkout / "pyproject.toml").is_file():
        command = shlex.join(["pip", "install", "--editable", f"{checkout}[{extra}]"])
    else:
        command = f"pip install '.[{extra}]', in a clone of ail's repository"
    return InputError(f"{what} needs the {extra} extra: {command}")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest one if any."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(known)}.")


@contextlib.contextmanager
def without_notices() -> Iterator[None]:
    """Hold back notices, such as those about settings that are only being tried."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
