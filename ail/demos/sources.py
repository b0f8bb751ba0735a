"""From the name of a source to its episodes."""

import os
import re
import shlex
from pathlib import Path

from ail.demos.cache import data_dirs, fetched, find_prepared
from ail.demos.content import read_checked
from ail.demos.formats import read_path
from ail.demos.recording import Recording
from ail.envs.names import is_factory
from ail.errors import InputError
from ail.files import safe_name
from ail.tasks import BUNDLED, NAMED, OFFICIAL, TASKS, Download, ships, source_of

ARRAYS = "<arrays>"
"""What a run records as its source when it was given episodes from Python."""
BUNDLE_DIR = Path(__file__).parent / "bundled"
DATASET_NAME = "ail_locomotion"
"""Of the bundled dataset and of every recording, with the task as the config."""

_TFDS, _MINARI = "tfds:", "minari:"


def canonical(source: str) -> str:
    """Return `source` in a form that means the same from any folder."""
    is_path = source not in (*NAMED, ARRAYS) and not source.startswith((_TFDS, _MINARI))
    return os.path.abspath(os.path.expanduser(source)) if is_path else source


def may_download(source: str, task: str) -> bool:
    """Whether reading `source` may use the network."""
    if source.startswith(_TFDS):
        return _published(source.removeprefix(_TFDS).partition(":")[0], None) is not None
    return source_of(task, source).download is not None


def read_source(source: str, task: str | None, mirror: str | None = None) -> Recording:
    """Return every episode of `source`."""
    path, published = _locate(source, task, mirror), source_of(task or "", source).download
    return read_checked(path, published) if published and published.by_content else read_path(path)


def bundled_expert(task: str | None) -> Path:
    """Return the file of the policy that a task's bundled demonstrations were recorded from."""
    if task is None:
        raise InputError(f"'{BUNDLED}' has an expert for each task. Name one with --env.")
    if not ships(task, BUNDLED):
        raise InputError(f"no expert is bundled for {task}. Train one with `ail expert`.")
    return BUNDLE_DIR / "experts" / f"{task}.npz"


def _locate(source: str, task: str | None, mirror: str | None) -> Path:
    if source == ARRAYS:
        raise InputError("the demonstrations were arrays in Python. Give them again as `demos`.")
    if source.startswith(_TFDS):
        return _named_dataset(source, mirror)
    if source.startswith(_MINARI):
        return _minari_dataset(source)
    if source not in NAMED:
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(
                f"there are no demonstrations at '{source}'. Give {BUNDLED}, {OFFICIAL}, "
                f"{_TFDS}NAME/CONFIG, {_MINARI}ID or a path."
            )
        return path
    if task is None:
        raise InputError(f"'{source}' has demonstrations for each task. Name one with --env.")
    check_offered(source, task)
    if download := TASKS[task].sources[source].download:
        return fetched(download, mirror)
    return BUNDLE_DIR / DATASET_NAME / task


def check_offered(source: str, task: str) -> None:
    """Refuse a source, among those with names, that has nothing for `task`."""
    offered = list(TASKS[task].sources) if task in TASKS else []
    if source not in NAMED or source in offered:
        return
    missing = f"there are no {source} demonstrations for {task}."
    if offered:
        raise InputError(f"{missing} Give --demos {', '.join(offered)} or a path.")
    if is_factory(task):
        raise InputError(f"{missing} Give a path or arrays as `demos`.")
    expert, demos = f"runs/{safe_name(task)}-expert", f"demos/{safe_name(task)}"
    raise InputError(
        f"{missing} Give --demos PATH, or make some with these two commands, and then give "
        f"--demos {demos}:\n\n"
        f"    ail expert --env {shlex.quote(task)} --out {expert}\n"
        f"    ail demos record {expert} --out {demos}"
    )


def _minari_dataset(source: str) -> Path:
    """Return a dataset in the folder where Minari keeps those that it has made or downloaded."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets").expanduser()
    name = source.removeprefix(_MINARI)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name):
        raise InputError(
            f"'{source}' is not of the form {_MINARI}ID, as minari:D4RL/door/human-v2."
        )
    if (root / name / "data").is_dir():
        return root / name
    listed = sorted(file.parents[1].relative_to(root) for file in root.rglob("data/metadata.json"))
    held = f" It holds {', '.join(map(Path.as_posix, listed[:20]))}." if listed else ""
    raise InputError(
        f"there is no dataset {name} in {root}.{held} Fetch it with `minari download {name}`, or "
        "point MINARI_DATASETS_PATH at its folder."
    )


def _published(name: str, version: str | None) -> Download | None:
    """Return the download that is kept as a TFDS dataset of that name, if a task has one."""
    for download in (
        source.download for task in TASKS.values() for source in task.sources.values()
    ):
        kept, _, its_version = ((download and download.tfds) or "").partition(":")
        if kept == name and version in (None, its_version):
            return download
    return None


def _named_dataset(source: str, mirror: str | None) -> Path:
    match = re.fullmatch(r"(\w+(?:/\w[\w.-]*)?)(?::(\d+\.\d+\.\d+))?", source.removeprefix(_TFDS))
    if not match:
        raise InputError(f"'{source}' is not of the form {_TFDS}NAME/CONFIG or NAME/CONFIG:1.0.0.")
    name, version = match.groups()
    if download := _published(name, version):
        return fetched(download, mirror)
    if found := find_prepared(name, version):
        return found
    raise InputError(
        f"{source} is not prepared in {' or '.join(map(str, data_dirs()))}. Check its name and "
        "config, prepare it with TFDS, or point TFDS_DATA_DIR at it."
    )
