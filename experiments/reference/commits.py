"""A commit's code, so that an edit to the working tree cannot reach a run that has begun."""

import contextlib
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

from ail.errors import InputError

ROOT = Path(__file__).parents[2]


def git(*arguments: str) -> bytes:
    """Return what git prints in this checkout."""
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=False)
    if done.returncode:
        raise InputError(f"`git {' '.join(arguments)}` has failed. Name a commit of a full clone.")
    return done.stdout


def checkout(folder: Path, commit: str) -> Path:
    """Return a commit's code, taken from git's history. It runs on today's libraries."""
    home = folder / commit
    if not home.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (
            tarfile.open(fileobj=io.BytesIO(git("archive", commit))) as files,
            tempfile.TemporaryDirectory(dir=folder) as scratch,
        ):
            files.extractall(partial := Path(scratch, commit), filter="data")
            with contextlib.suppress(OSError):  # another process has just done the same
                partial.rename(home)
    return home
