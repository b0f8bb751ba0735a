"""Files that are refused: pickles, other formats, damage, and claims on too much memory."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ail.errors import InputError

MAX_GIB = 4

_CONVERSION = """\
If you trust the file, convert it yourself, adapting the names to what it holds:

    import pickle, numpy as np
    paths = pickle.load(open({path!r}, "rb"))  # or np.load(..., allow_pickle=True), torch.load
    names = ["observations", "actions", "rewards", "terminals"]
    columns = {{name: np.concatenate([path[name] for path in paths]) for name in names}}
    episode = np.concatenate([[i] * len(path["actions"]) for i, path in enumerate(paths)])
    np.savez("demos.npz", episode=episode, **columns)"""


def pickled(path: Path, part: str = "it") -> InputError:
    """Return the error for a pickle, with the lines that convert one."""
    return InputError(
        f"cannot read {path}: {part} is a pickle, which can run any code as it loads, so ail never "
        f"opens one. {_CONVERSION.format(path=str(path))}"
    )


def unread_format(path: Path, kind: str) -> InputError:
    """Return the error for a sound file of a `kind` that has no reader here."""
    return InputError(
        f"{path} is {kind}, which ail does not read. Unpack it, or load it with its own tools, and "
        "save its observations, actions, rewards, terminals and timeouts with numpy.savez."
    )


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever a format's library raises on it: they share no error type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(
            f"{path} is missing, cut short or damaged ({reason}). Copy or save it again."
        ) from None


def check_size(claimed: int, path: Path) -> None:
    """Refuse a file whose arrays would take `claimed` bytes, if that is over the limit."""
    try:
        limit = float(os.environ.get("AIL_MAX_GIB") or MAX_GIB)
    except ValueError:
        raise InputError("AIL_MAX_GIB must be a number, such as 16.") from None
    if claimed > limit * 2**30:
        raise InputError(
            f"{path} claims to hold {claimed // 2**20 / 1024:,.1f} GiB, and the limit is {limit:g} "
            "GiB. If the file is sound and the memory is there, raise AIL_MAX_GIB."
        )
