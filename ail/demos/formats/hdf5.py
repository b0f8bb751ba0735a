"""HDF5 files: D4RL's flat layouts, and Minari's group for each episode."""

import contextlib
import dataclasses
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ail.data.flatten import leaves
from ail.demos.formats import flat
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size
from ail.demos.recording import Recording
from ail.errors import InputError

log = logging.getLogger(__name__)

_ADROIT_SHAPES = {(39, 28), (46, 26), (45, 24), (39, 30)}
_ADROIT_STATE = ("qpos", "qvel", "door_body_pos", "board_pos", "desired_orien")
_MINARI_START = "options/initial_state_dict/"


def read_hdf5(path: Path) -> Recording:
    """Return the episodes of either layout."""
    with _opened(path) as file:
        groups = [name for name in file if re.fullmatch(r"episode_\d+", name)]
        if groups:
            return _read_minari(file, sorted(groups, key=lambda name: int(name[8:])), path)
        return _read_d4rl(file, path)


def _read_minari(file: Any, names: list[str], path: Path) -> Recording:
    groups = [_child(file, name, path) for name in names]
    items = _load([_columns(group, path) for group in groups], path)
    recording = read_arrays(items, path)
    if len(recording.episodes) == len(groups):
        for i, group in enumerate(groups):
            stored = [key for key in _ADROIT_STATE if _MINARI_START + key in group.attrs]
            start = {key: np.asarray(group.attrs[_MINARI_START + key]) for key in stored}
            recording.episodes[i] = dataclasses.replace(recording.episodes[i], start=start or None)
    return recording


def _read_d4rl(file: Any, path: Path) -> Recording:
    wanted = _columns(file, path)
    sizes = [getattr(wanted.get(name), "shape", ())[1:] for name in ("observations", "actions")]
    if sum(sizes, ()) in _ADROIT_SHAPES and "infos" in file:
        infos = _child(file, "infos", path)
        wanted["states"] = {key: _child(infos, key, path) for key in _ADROIT_STATE if key in infos}
    (columns,) = _load([wanted], path)
    if any(len(own) != len(columns["observations"]) for own in columns.get("states", {}).values()):
        del columns["states"]
    if columns.get("states", {}).keys() == {"qpos", "qvel"}:
        _mend_adroit_v0(columns, path)
    return flat.split(columns, path)


def _mend_adroit_v0(columns: dict[str, Any], path: Path) -> None:
    """These files flag a timeout every 200 steps, and a demonstration's end as a terminal."""
    if not columns.keys() >= {"terminals", "timeouts"}:
        return
    at_rest = ~columns.pop("states")["qvel"].any(axis=1)
    inside = np.ravel(columns["timeouts"] != 0) & np.r_[~at_rest[1:], False]
    if inside.any():
        log.warning(
            "%s has %d timeouts in the middle of a movement, as Adroit's v0 files do. They are "
            "ignored, and its terminals are taken for ends of recordings, not for falls.",
            *(path, inside.sum()),
        )
        ends = np.ravel(columns["terminals"] != 0) | (np.ravel(columns["timeouts"] != 0) & ~inside)
        columns |= {"timeouts": ends, "terminals": np.zeros_like(ends)}


def _columns(group: Any, path: Path) -> dict[str, Any]:
    """Return the datasets of a group's known columns, unread."""

    def unread(parent: Any, name: str, depth: int) -> Any:
        node = _child(parent, name, path)
        if not isinstance(node, h5py.Group):
            return node
        if depth > 8:
            raise InputError(f"{path}: {name} is nested too deeply. Save plainer observations.")
        # Minari keeps a tuple's parts as _index_0, _index_1 and so on.
        order = {key: f"{int(key[7:]):09d}" if key.startswith("_index_") else key for key in node}
        return {order[key]: unread(node, key, depth + 1) for key in node}

    return {name: unread(group, own, 0) for name, own in flat.recognise(group, path).items()}


def _child(parent: Any, name: str, path: Path) -> Any:
    linked = isinstance(parent.get(name, getlink=True), h5py.ExternalLink)
    node = None if linked else parent[name]
    if node is None or (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)):
        raise InputError(f"{path}: {name} points into another file. Save the values themselves.")
    return node


def _load(items: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    datasets = leaves(tuple(items))
    check_size(sum(math.prod(own.shape) * own.dtype.itemsize for own in datasets), path)

    def read(node: Any) -> Any:
        return {key: read(own) for key, own in node.items()} if isinstance(node, dict) else node[()]

    return list(map(read, items))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is cut short or damaged ({str(error).splitlines()[0]}). Copy it again."
        ) from None
