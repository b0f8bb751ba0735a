"""NumPy archives: flat, or as `imitation`, stable-baselines, baselines or ValueDICE save them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ail.demos.formats import flat
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size, pickled
from ail.demos.recording import Ends, Recording
from ail.errors import InputError
from ail.files import open_npz


def read_npz(path: Path) -> Recording:
    """Return the episodes of an archive, in its order. Its kind is told from its names."""
    with open_npz(path) as archive:
        if any(name.endswith("data.pkl") for name in archive):  # as PyTorch saves
            raise pickled(path)
        names = flat.recognise(archive, path)
        if "indices" in archive:
            names["indices"] = "indices"
        check_size(sum(_claimed(archive, name, path) for name in names.values()), path)
        columns = {name: flat.as_array(archive[own], name, path) for name, own in names.items()}
    if "indices" in columns:
        return _read_imitation(columns, path)
    if names.get("actions") == "acs":
        return _read_baselines(columns, path)
    return read_arrays(columns, path)


def _claimed(archive: Any, name: str, path: Path) -> int:
    """Return the bytes that an array's header says it takes. Only the header is unpacked."""
    if f"{name}.npy" not in archive.zip.namelist():
        raise InputError(f"{path}: {name} is not an array. Save the archive with numpy.savez.")
    with archive.zip.open(f"{name}.npy") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    if dtype.hasobject:
        raise pickled(path, f"its array '{name}'")
    return abs(math.prod(shape)) * dtype.itemsize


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
    items = [{name: own[i] for name, own in parts.items()} for i in range(count)]
    return read_arrays([own | {"dones": terminal[i]} for i, own in enumerate(items)], path)


def _read_baselines(columns: flat.Columns, path: Path) -> Recording:
    """Read arrays shaped [episode, step, ...]. Episodes of one length all met a time limit."""
    shape = columns["observations"].shape[:2]
    if columns["observations"].ndim < 3 or any(own.shape[:2] != shape for own in columns.values()):
        return flat.split(columns, path)
    rows = {name: own.reshape(math.prod(shape), *own.shape[2:]) for name, own in columns.items()}
    rows["episode"] = np.arange(shape[0]).repeat(shape[1])
    return flat.split(rows, path)._replace(ends=Ends.DONES)
