"""Zarr stores of either version, as a folder or inside a zip archive."""

import contextlib
import json
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import zarr

from ail.data.flatten import leaves
from ail.demos.formats import names, pictures
from ail.demos.formats.guards import check_size, pickled, reading
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording
from ail.errors import InputError

_CODECS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd", "crc32", "crc32c", "adler32"),
    *("bitround", "delta", "fixedscaleoffset", "packbits", "quantize", "shuffle", "fletcher32"),
    *("bytes", "sharding_indexed", "transpose"),
}
"""Those that only ever give numbers. Zarr has others that unpickle."""


def read_zarr(path: Path) -> Recording:
    """Return the episodes of flat columns, which may be under `data` and `meta`, or of groups."""
    with reading(path), contextlib.ExitStack() as stack:
        top: Any = (
            path if path.is_dir() else zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
        )
        opener = zarr.storage.LocalStore if path.is_dir() else zarr.storage.ZipStore
        store = opener(path, read_only=True)  # left to close itself: `close` fails on one unread
        tree = _tree(*_root(top, path), store, path)
        if not isinstance(tree, dict):
            raise InputError(f"{path} is a single Zarr array. Give the group that holds it.")
        for name in ("data", "meta"):
            if isinstance(tree.get(name), dict):
                tree = tree.pop(name) | tree
        numbers = {name: re.fullmatch(r"\D*(\d{1,9})", name) for name in tree}
        groups = {k: int(n[1]) for k, n in numbers.items() if n and isinstance(tree[k], dict)}
        items, unused = [tree], []
        if groups and "observations" not in names.spelt(tree):
            items = [tree[name] for name in sorted(groups, key=groups.__getitem__)]
            unused = [name for name in tree if name not in groups]
        items = [_columns(item, path, unused) for item in items]
        names.note_unused(unused, (), path)
        check_size(sum(array.size for array in leaves(tuple(items))), path)
        items = [{name: _load(name, node) for name, node in item.items()} for item in items]
    return read_items(items, path)


class _Array:
    """An array of which only the description has been read."""

    def __init__(self, facts: dict[str, Any], store: Any, key: str, source: Path) -> None:
        self._facts, self._store, self._key, self._source = facts, store, key, source
        self.shape = tuple(facts["shape"])
        try:
            self.dtype = np.dtype(facts.get("dtype") or str(facts["data_type"]))
        except TypeError:
            self.dtype = np.dtype(object)

    @property
    def size(self) -> int:
        """The bytes that reading it takes. A chunk is decoded whole, and may be the larger."""
        chunk = (
            self._facts.get("chunks") or self._facts["chunk_grid"]["configuration"]["chunk_shape"]
        )
        return max(math.prod(self.shape), math.prod(chunk)) * self.dtype.itemsize

    def read(self, *, whole: bool) -> np.ndarray:
        """Return its numbers. If it must be `whole`, no missing chunk is filled in."""
        facts, where = self._facts, f"{self._source}: its array '{self._key}'"
        used = set(_codecs([facts.get(key) for key in ("compressor", "filters", "codecs")]))
        if "pickle" in used:
            raise pickled(self._source, f"its array '{self._key}'")
        if self.dtype.kind not in "fiub" or used - _CODECS:
            fault = ", ".join(sorted(used - _CODECS)) or self.dtype
            raise InputError(f"{where} is stored as {fault}. Save it as plain numbers.")
        array = zarr.open_array(
            self._store, path=self._key, mode="r", zarr_format=facts["zarr_format"]
        )
        if whole and self.dtype.kind == "f" and array.nchunks_initialized < array.nchunks:
            raise InputError(
                f"{where} lacks some of its chunks. Copy it again or, if they hold nothing but "
                "the fill value, save it with write_empty_chunks."
            )
        return np.asarray(array[...])


def _root(top: Any, source: Path) -> tuple[Any, str]:
    """Return the outermost node of a folder or an archive, and its key."""
    level = [(top, "")]
    while level and not (found := [pair for pair in level if _description(pair[0])]):
        level = [pair for parent in level for pair in _folders(*parent)]
    if len(found) != 1:
        listed = ", ".join(key for _, key in found)[:300] or "none"
        raise InputError(f"{source} needs one Zarr store, and holds {listed}. Give one alone.")
    return found[0]


def _description(folder: Any) -> Any:
    return next((folder / name for name in names.ZARR_NODES if (folder / name).is_file()), None)


def _folders(folder: Any, key: str) -> list[tuple[Any, str]]:
    inside = [entry for entry in folder.iterdir() if entry.is_dir() and entry.name != "__MACOSX"]
    return sorted(((e, str(PurePosixPath(key, e.name))) for e in inside), key=lambda pair: pair[1])


def _tree(folder: Any, key: str, store: Any, source: Path) -> Any:
    """Walk the descriptions here, since Zarr would set up the codecs of every picture."""
    facts = json.loads(file.read_bytes()) if (file := _description(folder)) else {}
    if "shape" in facts:
        return _Array(facts, store, key, source)
    return {pair[0].name: _tree(*pair, store, source) for pair in _folders(folder, key)}


def _columns(group: dict[str, Any], source: Path, unused: list[str]) -> dict[str, Any]:
    def states(name: str, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return pictures.states_of({k: states(k, part) for k, part in node.items()}, name, unused)

    known = names.recognise(group, source).values()
    unused += [name for name in group if name not in known]
    return {name: states(name, group[name]) for name in known}


def _load(column: str, node: Any) -> Any:
    if isinstance(node, dict):  # of parts, of which one may well be all zeros
        return {name: _load("", part) for name, part in node.items()}
    kind = names.spelt([column]).keys()
    return node.read(whole=bool(kind & {"observations", "next_observations", "actions"}))


def _codecs(facts: Any) -> Iterator[str]:
    """Yield the name of each codec in a description, at whatever depth."""
    if isinstance(facts, dict):
        named = (facts[key] for key in ("id", "name") if isinstance(facts.get(key), str))
        yield from (name.removeprefix("numcodecs.") for name in named)
        facts = [value for value in facts.values() if isinstance(value, dict | list)]
    for part in facts if isinstance(facts, list) else ():
        yield from [part.removeprefix("numcodecs.")] if isinstance(part, str) else _codecs(part)
