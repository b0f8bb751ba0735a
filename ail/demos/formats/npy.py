"""Arrays in `.npy` files side by side, each named for its column."""

import math
import os
import re
from pathlib import Path
from typing import IO

import numpy as np

from ail.demos.formats import flat, marks
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size, pickled
from ail.demos.recording import Recording
from ail.errors import InputError

_WORDS = sorted(" ".join((flat.NAMES | marks.MARKS).values()).split(), key=len, reverse=True)


def read_npy(path: Path) -> Recording:
    """Read a folder's files, or one file and those named like it, as `a_obs` is like `a_acts`."""
    if path.is_file() and _header(path)[1].names:  # a structured array has all the columns
        table = _load({"": path}, path)[""]
        return read_arrays({name: table[name] for name in table.dtype.names or ()}, path)
    files = _columns_in(path) if path.is_dir() else _columns_beside(path)
    known = marks.recognise(files, path)
    marks.note_unused(
        (file.name for file in files.values()), (files[k].name for k in known.values()), path
    )
    return read_arrays(_load({key: files[key] for key in known.values()}, path), path)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """Return the shape and the type that an array's header claims."""
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def _columns_in(folder: Path) -> dict[str, Path]:
    """Return the one set of files in a folder that has observations."""
    files = sorted(folder.glob("*.npy"))
    sets = {tuple(found.items()) for file in files if (found := _named_like(file, files))}
    if len(sets) > 1:
        names = ", ".join(file.name for file in files)[:300]
        raise InputError(f"{folder} holds several sets of arrays. Name a file of one: {names}.")
    return dict(sets.pop()) if sets else {file.stem: file for file in files}


def _columns_beside(path: Path) -> dict[str, Path]:
    if found := _named_like(path, sorted({path, *path.parent.glob("*.npy")})):
        return found
    raise InputError(
        f"{path} is a single NumPy array, and no file's name says that it holds the observations. "
        "Save observations.npy, actions.npy and so on side by side, or use numpy.savez."
    )


def _named_like(path: Path, files: list[Path]) -> dict[str, Path] | None:
    """Return the files whose names differ from one's only in the word for its column."""
    for word in _WORDS:
        if found := re.fullmatch(rf"(.*[\W_]|){word}([\W_].*|)", path.stem, re.I):
            like = re.compile(f"{re.escape(found[1])}(.+){re.escape(found[2])}")
            named = {match[1]: file for file in files if (match := like.fullmatch(file.stem))}
            if "observations" in flat.spelt(named, flat.NAMES):
                return named
    return None


def _header(path: Path) -> tuple[tuple[int, ...], np.dtype]:
    try:
        with path.open("rb") as file:
            shape, dtype = read_header(file)
            held = os.fstat(file.fileno()).st_size - file.tell()
    except (ValueError, OSError) as error:
        raise InputError(f"cannot read {path}: {error}. Save it again with numpy.save.") from None
    if dtype.hasobject:
        raise pickled(path)
    if not 0 <= math.prod(shape) * dtype.itemsize <= held:
        raise InputError(f"{path} is cut short. Copy or save it again.")
    return shape, dtype


def _load(files: dict[str, Path], source: Path) -> flat.Columns:
    headers = map(_header, files.values())
    check_size(sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers), source)
    return {name: np.load(file, allow_pickle=False) for name, file in files.items()}
