"""NumPy archives: flat, or as `imitation`, stable-baselines, baselines or ValueDICE save them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ail.demos.formats import flat, marks
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size, pickled, unread_format
from ail.demos.formats.npy import read_header
from ail.demos.recording import Recording
from ail.errors import InputError
from ail.files import open_npz


def read_npz(path: Path) -> Recording:
    """Return the episodes of an archive, in its order. Its kind is told from its names."""
    with open_npz(path) as archive:
        if any(name.endswith("data.pkl") for name in archive):  # as PyTorch saves
            raise pickled(path)
        if archive.zip and archive.files == archive.zip.namelist() != []:  # none ends in .npy
            raise unread_format(path, _kind_of_zip(archive.files))
        names = marks.recognise(archive, path)
        if "indices" in archive and "next_observations" not in names:
            names["indices"] = "indices"
        headers = {name: _header(archive, key, path) for name, key in names.items()}
        for name, (_, dtype) in headers.items():
            if dtype.hasobject and name not in marks.MARKS:
                raise pickled(path, f"its array '{names[name]}'")
            if dtype.hasobject:
                del names[name]
        check_size(sum(abs(math.prod(shape)) * t.itemsize for shape, t in headers.values()), path)
        marks.note_unused(archive, names.values(), path)
        columns = {name: archive[key] for name, key in names.items()}
    for name in columns.keys() - marks.MARKS.keys():
        columns[name] = flat.as_array(columns[name], name, path)
    return _read_imitation(columns, path) if "indices" in columns else read_arrays(columns, path)


def _kind_of_zip(names: list[str]) -> str:
    if "[Content_Types].xml" in names:
        return "an Excel workbook or another Office file"
    if any(name.endswith((".zarray", "zarr.json")) for name in names):
        return "a Zarr store"
    return f"a zip archive of other files than arrays, such as {names[0]}"


def _header(archive: Any, name: str, path: Path) -> tuple[tuple[int, ...], np.dtype]:
    """Return the shape and the type that an array claims. Only its header is unpacked."""
    if f"{name}.npy" not in archive.zip.namelist():
        raise InputError(f"{path}: {name} is not an array. Save the archive with numpy.savez.")
    with archive.zip.open(f"{name}.npy") as file:
        return read_header(file)


def _read_imitation(columns: flat.Columns, path: Path) -> Recording:
    """Cut at `indices`, which count actions. Each episode has one observation more."""
    cuts = columns["indices"].ravel().astype(int)
    count, rows = len(cuts) + 1, len(columns["observations"])
    terminal = columns.get("terminals", np.zeros(count))
    lengths = {len(columns[name]) + count for name in ("actions", "rewards") if name in columns}
    if lengths != {rows} or len(terminal) != count or (np.diff([0, *cuts, rows - count]) < 1).any():
        raise InputError(
            f"{path}: its indices do not cut obs, acts and terminal into the same episodes. Save "
            "it again with imitation."
        )
    parts = {
        name: np.split(columns[name], cuts) for name in columns.keys() & {"actions", "rewards"}
    }
    parts["observations"] = np.split(columns["observations"], cuts + np.arange(1, count))
    items = [{name: cut[i] for name, cut in parts.items()} for i in range(count)]
    return read_arrays([item | {"dones": terminal[i]} for i, item in enumerate(items)], path)
