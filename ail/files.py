"""Reading and writing that a kill, a full disk or a damaged file cannot turn into lost work."""

import contextlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock
import numpy as np

from ail.errors import BusyError, InputError, StorageError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure to write `path` as a `StorageError`."""
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise StorageError(
            f"cannot write {path}: {reason}. Nothing already saved is lost: free some space or "
            "put the path right, then repeat the command."
        ) from None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other processes out of it. The lock dies with its process."""
    # A generator that holds it may be carried on, or collected, by any thread.
    lock = filelock.FileLock(folder / ".lock", blocking=False, thread_local=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise BusyError(
                f"another process is running in {folder}. Wait for it, or choose another --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


def safe_name(text: str) -> str:
    """Return `text` as part of a file's name, on any system."""
    return re.sub(r"[^\w.-]+", "_", text).strip("_")[:100]


def partial_path(path: Path) -> Path:
    """Return where `path` is written until it is whole."""
    return path.with_name(f".{path.name}.partial")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is wholly on disk."""
    partial = partial_path(path)
    with writing(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a text file in one step."""
    with replacing(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def open_npz(path: Path, remedy: str | None = None) -> Iterator["np.lib.npyio.NpzFile"]:
    """Open a NumPy archive without unpickling, and report any damage met while reading it."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a .npz archive ({error}). "
            + (remedy or "Copy or save it again.")
        ) from None
    except ValueError as error:
        raise InputError(
            f"cannot read {path}: {error}. {remedy or 'Save plain arrays of numbers.'}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
