"""From the name of a source to its episodes. Each reader is imported only when it is needed."""

import os
import re
import tarfile
from pathlib import Path

from ail.data.episode import Episode
from ail.demos.catalogue import DATASET, PUBLISHED, VERSION, data_dirs, find_prepared
from ail.demos.checks import check_alike
from ail.demos.npz import read_npz
from ail.errors import InputError

BUNDLED, OFFICIAL = NAMED = ("bundled", "official")
BUNDLE_DIR = Path(__file__).parent / "bundled"
DATASET_NAME = "ail_locomotion"
"""Of the bundled dataset and of every recording, with the task as the config."""

_TFDS = "tfds:"
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


def canonical(source: str) -> str:
    """Return `source` in a form that means the same from any folder."""
    is_path = source not in NAMED and not source.startswith(_TFDS)
    return os.path.abspath(os.path.expanduser(source)) if is_path else source


def may_download(source: str) -> bool:
    """Whether reading `source` may use the network."""
    return source == OFFICIAL or source.startswith(f"{_TFDS}{DATASET}/")


def read_source(source: str, task: str | None, mirror: str | None = None) -> list[Episode]:
    """Return every episode of `source`. A path's format is told from what is there."""
    path = _locate(source, task, mirror)
    episodes = _read_folder(path) if path.is_dir() else _read_file(path)
    check_alike(episodes, source)
    return episodes


def bundled_expert(task: str | None) -> Path:
    """Return the file of the policy that a task's bundled demonstrations were recorded from."""
    if task is None:
        raise InputError(f"'{BUNDLED}' has an expert for each task. Name one with --env.")
    return BUNDLE_DIR / "experts" / f"{task}.npz"


def _locate(source: str, task: str | None, mirror: str | None) -> Path:
    if source.startswith(_TFDS):
        return _named_dataset(source, mirror)
    if source not in NAMED:
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(
                f"there are no demonstrations at '{source}'. Give {BUNDLED}, {OFFICIAL}, "
                f"{_TFDS}NAME/CONFIG or a path."
            )
        return path
    if task is None:
        raise InputError(f"'{source}' has demonstrations for each task. Name one with --env.")
    if source == OFFICIAL:
        from ail.demos.official import official_dataset

        return official_dataset(task, mirror)
    return BUNDLE_DIR / DATASET_NAME / task


def _named_dataset(source: str, mirror: str | None) -> Path:
    match = re.fullmatch(r"(\w+(?:/\w[\w.-]*)?)(?::(\d+\.\d+\.\d+))?", source.removeprefix(_TFDS))
    if not match:
        raise InputError(f"'{source}' is not of the form {_TFDS}NAME/CONFIG or NAME/CONFIG:1.0.0.")
    name, version = match.groups()
    for task, published in PUBLISHED.items():
        if name == f"{DATASET}/{published.config}" and version in (None, VERSION):
            return _locate(OFFICIAL, task, mirror)
    if found := find_prepared(name, version):
        return found
    raise InputError(
        f"{source} is not prepared in {' or '.join(map(str, data_dirs()))}. Check its name and "
        "config, prepare it with TFDS, or point TFDS_DATA_DIR at it."
    )


def _read_folder(path: Path) -> list[Episode]:
    from ail.demos import envlogger, rlds

    # TFDS keeps the logs that it prepared a dataset from under the same data directory.
    if not rlds.datasets_in(path) and any(path.rglob(envlogger.MARKER)):
        return envlogger.read_logs(path)
    return rlds.read_rlds(path)


def _read_file(path: Path) -> list[Episode]:
    try:
        with path.open("rb") as file:
            start = file.read(tarfile.BLOCKSIZE)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if start.startswith(_COMPRESSED) or start[257:262] == b"ustar":
        from ail.demos.tar import read_tar

        return read_tar(path)
    return read_npz(path)
