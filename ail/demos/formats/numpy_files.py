"""NumPy's files: an archive of columns, or `.npy` files side by side, each named for its column."""

import glob
import math
import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from ail.demos.formats import names
from ail.demos.formats.guards import check_size, pickled, reading, unread_format
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording
from ail.errors import InputError

_WORDS = sorted(" ".join((names.COLUMNS | names.MARKS).values()).split(), key=len, reverse=True)


def read_npz(path: Path) -> Recording:
    """Return the episodes of an archive, in its order."""
    with reading(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if any(name.endswith("data.pkl") for name in members):  # as PyTorch saves
            raise pickled(path)
        if members and list(members) == archive.namelist():
            raise unread_format(path, "a zip archive without arrays, as Excel saves")
        known = names.recognise(members, path)
        cuts = ["indices"] if "indices" in members and "next_observations" not in known else []
        names.note_unused(members, [*known.values(), *cuts], path)
        arrays = _load({key: members[key] for key in (*known.values(), *cuts)}, archive.open, path)
    if cuts:  # `imitation` lists where each later episode starts, and flags time limits too
        arrays["offsets"] = np.r_[0, arrays.pop("indices").ravel()]
        arrays["dones"] = arrays.pop(known.get("terminals", ""), 0 * arrays["offsets"])
    return read_items([arrays], path)


def read_npy(path: Path) -> Recording:
    """Read a file and those named like it, as `a_obs` is like `a_acts`."""
    if _is_table(path):
        table = _load({path.name: str(path)}, _open, path)[path.name]
        return read_items([{name: table[name] for name in table.dtype.names or ()}], path)
    if not (files := _named_like(path)):
        raise InputError(
            f"{path} is a single NumPy array, and no file's name says that it holds observations. "
            "Save observations.npy, actions.npy and so on side by side, or use numpy.savez."
        )
    known = names.pick(files, path).values()
    return read_items([_load({key: str(files[key]) for key in known}, _open, path)], path)


def sets_in(folder: Path) -> list[Path]:
    """Return one file of each set of `.npy` files in a folder."""
    sets = [_named_like(file) for file in folder.glob("*.npy")]
    return sorted({files[names.spelt(files)["observations"]] for files in sets if files})


def _named_like(path: Path) -> dict[str, Path]:
    """Return the files whose names differ from one's only in the word for its column."""
    for word in _WORDS:
        if found := re.fullmatch(rf"(.*[\W_]|){word}([\W_].*|)", path.stem, re.I):
            like = re.compile(f"{re.escape(found[1])}(.+){re.escape(found[2])}")
            files = sorted(
                {path, *path.parent.glob("*".join(map(glob.escape, found.groups())) + ".npy")}
            )
            named = {match[1]: file for file in files if (match := like.fullmatch(file.stem))}
            if "observations" in names.spelt(named):
                return named
    return {}


def _open(file: str) -> IO[bytes]:
    return Path(file).open("rb")


def _is_table(path: Path) -> bool:
    """Whether a file is a structured array, which has all the columns."""
    with reading(path):
        return bool(_claim(_open(str(path)), "it", path)[1].names)


def _claim(file: IO[bytes], part: str, source: Path) -> tuple[int, np.dtype]:
    """Return the bytes and the type that an array's header claims, and close its file."""
    with file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    if dtype.hasobject and not names.spelt([part], names.MARKS):
        raise pickled(source, part if part == "it" else f"its array '{part}'")
    return abs(math.prod(shape)) * dtype.itemsize, dtype


def _load(
    files: Mapping[str, str], opened: Callable[[str], IO[bytes]], source: Path
) -> dict[str, np.ndarray]:
    arrays = {}
    with reading(source):
        claims = {key: _claim(opened(file), key, source) for key, file in files.items()}
        check_size(sum(size for size, _ in claims.values()), source)
        for key, (_, dtype) in claims.items():
            with opened(files[key]) as file:  # a pickled mark stands as None, which fits nothing
                arrays[key] = np.array(None) if dtype.hasobject else np.lib.format.read_array(file)
    return arrays
