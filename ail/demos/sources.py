"""From the name of a source to its episodes."""

import os
from pathlib import Path

from ail.data.episode import Episode
from ail.demos.npz import read_npz
from ail.errors import InputError

BUNDLED = "bundled"
BUNDLE_DIR = Path(__file__).parent / "bundled"
DATASET_NAME = "ail_locomotion"
"""Of the bundled dataset and of every recording, with the task as the config."""


def canonical(source: str) -> str:
    """Return `source` in a form that means the same from any folder."""
    return source if source == BUNDLED else os.path.abspath(os.path.expanduser(source))


def read_source(source: str, task: str | None) -> list[Episode]:
    """Return every episode of `source`. A path's format is told from what is there."""
    path = _bundle(task) if source == BUNDLED else Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"there are no demonstrations at '{source}'. Give '{BUNDLED}', a prepared TFDS "
            "directory or a .npz file."
        )
    if not path.is_dir():
        return read_npz(path)
    from ail.demos.rlds import read_rlds  # TFDS takes a second to import

    return read_rlds(path)


def _bundle(task: str | None) -> Path:
    if task is None:
        raise InputError(f"'{BUNDLED}' has demonstrations for each task. Name one with --env.")
    path = BUNDLE_DIR / DATASET_NAME / task
    if not path.is_dir():
        raise InputError(
            f"no demonstrations are bundled for {task}. Give your own with --demos, or make some "
            "with `ail expert` and `ail demos record`."
        )
    return path
