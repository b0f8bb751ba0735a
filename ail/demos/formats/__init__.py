"""Tell a path's format from what is there. Each reader is imported only when it is needed."""

import collections
import logging
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from ail.demos.formats.guards import pickled, reading, unread_format
from ail.demos.formats.items import joined
from ail.demos.formats.names import ZARR_NODES, note_unused, training_split
from ail.demos.formats.numpy_files import read_npy, read_npz, sets_in
from ail.demos.formats.table import read_csv
from ail.demos.recording import Recording
from ail.errors import InputError

log = logging.getLogger(__package__)

_SIGNS = {
    "tar": rb"\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar",
    "hdf5": rb"(|.{512}|.{1024}|.{2048})\x89HDF\r\n\x1a\n",
    "npz": rb"PK",
    "npy": rb"\x93NUMPY",
    "arrow": rb"PAR1|ARROW1|\xff\xff\xff\xff",
    "mat": rb"MATLAB 5.0 MAT-file",
    "lfs": rb"version https://git-lfs",
    "pickle": rb"\x80[\x02-\x05]|\([dl]p\d+\n|[\]}]q[\x00\x01]|c[\w.]+\n\w+\np\d+\n",
    "JSON": rb"\s*(\[\s*)?\{\s*\"",
}
"""How files begin. One that has no sign is read as CSV, if it is text."""
_SUFFIXES = re.compile(r"\.(np[yz]|hdf5|h5|mat|parquet|arrow|feather|[ct]sv)", re.I)
_SPLIT = re.compile(r"(?<![a-z])(train|validation|valid|val|dev|test|eval)(?:ing|uation)?(?![a-z])")


def read_path(path: Path) -> Recording:
    """Return the episodes of a file or a folder."""
    return _read_folder(path) if path.is_dir() else _read_file(path)


def read_paths(paths: Iterable[Path]) -> Recording:
    """Return the episodes of several files or folders. A notice that they share comes once."""
    given: set[tuple[object, ...]] = set()

    def is_new(notice: logging.LogRecord) -> bool:
        count = len(given)
        given.add((notice.msg, *list(notice.args or ())[1:]))  # the first names the file
        return len(given) > count

    log.addFilter(is_new)
    try:
        return joined(list(map(read_path, paths)))
    finally:
        log.removeFilter(is_new)


def is_text(path: Path) -> bool:
    """Whether a path is a file that would be read as CSV."""
    return path.is_file() and _kind(path) == "csv"


def _kind(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    return next((k for k, sign in _SIGNS.items() if re.match(sign, start, re.S)), "csv")


def _read_file(path: Path) -> Recording:
    kind = _kind(path)
    if kind == "tar":
        from ail.demos.formats.tar import read_tar

        return Recording(read_tar(path))
    if kind == "hdf5":
        from ail.demos.formats.hdf5 import read_hdf5

        return read_hdf5(path)
    if kind == "npz" and _holds_zarr(path):
        return _read_zarr(path)
    if kind == "arrow":
        return _read_tables([path], path)
    if kind == "mat":
        from ail.demos.formats.matlab import read_mat

        return read_mat(path)
    if kind == "lfs":
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if reader := {"npz": read_npz, "npy": read_npy, "csv": read_csv}.get(kind):
        return reader(path)
    raise pickled(path) if kind == "pickle" else unread_format(path, kind)


def _holds_zarr(path: Path) -> bool:
    with reading(path), zipfile.ZipFile(path) as archive:
        return any(name.rpartition("/")[2] in ZARR_NODES for name in archive.namelist())


def _read_zarr(path: Path) -> Recording:
    from ail.demos.formats.zarr_stores import read_zarr

    return read_zarr(path)


def _read_folder(path: Path) -> Recording:
    if any((path / name).exists() for name in ZARR_NODES):
        return _read_zarr(path)
    from ail.demos.formats import arrow, envlogger

    if (path / "state.json").exists() or (path / "dataset_dict.json").exists():
        return arrow.read_saved(path)
    if data := _dataset_in(path, "metadata.json", "main_data.hdf5", "0"):
        file = data / "main_data.hdf5"
        return _read_file(file) if file.exists() else arrow.read_minari(data)
    if folder := _dataset_in(path, "dataset_info.json", "features.json"):
        from ail.demos.formats.rlds import read_rlds

        return Recording(read_rlds(folder))
    if any(path.rglob(envlogger.MARKER)):  # after TFDS, which keeps its logs beside a dataset
        return Recording(envlogger.read_logs(path))
    # LeRobot and the Hugging Face Hub keep their tables under `data`.
    if not (sets := sets_in(path)) and (tables := list(path.glob("data/**/*.parquet"))):
        return _read_tables(_one_split(tables, path), path)
    if not (entries := sorted(path.glob("[!.]*"))):
        raise InputError(f"{path} is empty. Check the path.")
    # These belong together, so nothing beside them is taken for more episodes.
    together = [entry for entry in entries if entry.suffix == (".npy" if sets else ".parquet")]
    members = together or list(filter(_holds_data, entries)) or entries
    note_unused((e.name for e in entries), (m.name for m in members), path, "files")
    members = _one_split(sets or members, path)
    if sets:  # which are episodes if their names differ only in a number
        _only(list({re.sub(r"\d", "", file.name): file for file in members}.values()), path)
    return _read_tables(members, path) if together and not sets else read_paths(members)


def _read_tables(files: list[Path], folder: Path) -> Recording:
    """Read files as one table, unless nothing else ends their episodes and they are no shards."""
    from ail.demos.formats.arrow import read_tables

    whole = read_tables(files, folder)
    sure = whole.bounded or re.search(r"-of-|part|chunk|shard", files[0].name)
    return whole if sure or len(whole.episodes) >= len(files) else read_paths(files)


def _holds_data(path: Path) -> bool:
    if path.is_dir():
        is_zarr = any((path / name).exists() for name in ZARR_NODES)
        return is_zarr or any(map(_holds_data, path.glob("[!.]*")))
    return bool(_SUFFIXES.fullmatch(path.suffix)) or _kind(path) in ("hdf5", "arrow", "mat")


def _one_split(paths: list[Path], folder: Path) -> list[Path]:
    """Return the paths in the order of their numbers, less those of other splits."""
    splits = collections.defaultdict(list)
    for path in sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p))):
        name = path.relative_to(folder).as_posix().lower()
        found = _SPLIT.search(name) or re.search(r"([^/]+)-\d+-of-\d+", name)
        splits[found[1] if found else "(unnamed)"].append(path)
    return splits[training_split(splits, folder)]


def _dataset_in(path: Path, marker: str, *beside: str) -> Path | None:
    """Return the one folder, at or under `path`, that holds `marker` and any of `beside`."""
    for depth in range(5):
        folders = sorted(file.parent for file in path.glob("[!.]*/" * depth + marker))
        if found := [f for f in folders if any((f / name).exists() for name in beside)]:
            return _only(found, path)
    return None


def _only(datasets: list[Path], folder: Path) -> Path:
    if len(datasets) > 1:
        listed = ", ".join(str(found.relative_to(folder)) for found in datasets)[:1000]
        raise InputError(f"{folder} holds several datasets. Name one of them: {listed}.")
    return datasets[0]
