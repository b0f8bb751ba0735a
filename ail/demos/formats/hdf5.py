"""HDF5 files: D4RL's flat layouts, or a group for each episode as Minari and robomimic have."""

import dataclasses
import logging
import math
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ail.data.flatten import leaves
from ail.demos.formats import flat, marks, names, pictures
from ail.demos.formats.guards import check_size, reading
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording
from ail.errors import InputError

log = logging.getLogger(__package__)

_ADROIT_SHAPES = {(39, 28), (46, 26), (45, 24), (39, 30)}
_ADROIT_STATE = ("qpos", "qvel", "door_body_pos", "board_pos", "desired_orien")
_MINARI_START = "options/initial_state_dict/"


def read_hdf5(path: Path) -> Recording:
    """Return the episodes of either layout."""
    with reading(path), h5py.File(path, "r", locking=False) as file:
        root = file
        data = _child(file, "data", path) if "data" in file else None
        if isinstance(data, h5py.Group) and not names.spelt(file):
            names.note_unused(file, ["data"], path)
            root = data
        numbers = {name: re.fullmatch(r"\D*(\d{1,9})", name) for name in root}
        groups = {name: int(found[1]) for name, found in numbers.items() if found}
        if not groups or "observations" in names.spelt(root):
            return _read_d4rl(root, path)
        names.note_unused(root, groups, path)
        return _read_groups(root, sorted(groups, key=groups.__getitem__), path)


def _read_groups(root: Any, keys: list[str], path: Path) -> Recording:
    groups = [_child(root, key, path) for key in keys]
    if not all(isinstance(group, h5py.Group) for group in groups):
        names.recognise(root, path)  # which says what the file holds in place of observations
    raw = any(names.spelt(group).get("observations") == "states" for group in groups)
    if raw and ("env_args" in root.attrs or "model_file" in groups[0].attrs):
        raise InputError(
            f"{path} holds the simulator's raw `states`, and no `obs`. Add observations with "
            "robomimic's dataset_states_to_obs.py."
        )
    unused: list[str] = []
    items = _load([_columns(group, path, unused) for group in groups], path)
    names.note_unused(unused, (), path)
    if "env_args" in root.attrs:  # robomimic sets `dones` on every step at which the task is solved
        for item in items:
            if np.ndim(item.get("dones", 0)) == 1:
                item["dones"][:-1] = 0
    recording = read_items(items, path)
    if len(recording.episodes) == len(groups):
        for i, group in enumerate(groups):
            stored = [key for key in _ADROIT_STATE if _MINARI_START + key in group.attrs]
            start = {key: np.asarray(group.attrs[_MINARI_START + key]) for key in stored}
            recording.episodes[i] = dataclasses.replace(recording.episodes[i], start=start or None)
    return recording


def _read_d4rl(file: Any, path: Path) -> Recording:
    unused: list[str] = []
    wanted = _columns(file, path, unused)
    sizes = [getattr(wanted.get(name), "shape", ())[1:] for name in ("observations", "actions")]
    if sum(sizes, ()) in _ADROIT_SHAPES and "infos" in file:
        infos = _child(file, "infos", path)
        wanted["states"] = {key: _child(infos, key, path) for key in _ADROIT_STATE if key in infos}
        unused += [f"infos/{key}" for key in infos if key not in wanted["states"]]
    names.note_unused(unused, ["infos"] if "states" in wanted else [], path)
    (columns,) = _load([wanted], path)
    if {len(rows) for rows in columns.get("states", {}).values()} - {len(columns["observations"])}:
        del columns["states"]
    if columns.get("states", {}).keys() == {"qpos", "qvel"}:
        _mend_adroit_v0(columns, path)
    return marks.read_rows(columns, path)._replace(parts=flat.parts_of(columns["observations"]))


def _mend_adroit_v0(columns: dict[str, Any], path: Path) -> None:
    """These files flag a timeout every 200 steps, and a demonstration's end as a terminal."""
    if not columns.keys() >= {"terminals", "timeouts"}:
        return
    at_rest = ~columns.pop("states")["qvel"].any(axis=1)
    inside = np.ravel(columns["timeouts"] != 0) & np.r_[~at_rest[1:], False]
    if inside.any():
        log.warning(
            "%s has %d timeouts in the middle of a movement, as Adroit's v0 files do. They are "
            "ignored, and its terminals are taken for ends of recordings, not for terminations.",
            *(path, inside.sum()),
        )
        ends = np.ravel(columns["terminals"] != 0) | (np.ravel(columns["timeouts"] != 0) & ~inside)
        columns |= {"timeouts": ends, "terminals": np.zeros_like(ends)}


def _columns(group: Any, path: Path, unused: list[str]) -> dict[str, Any]:
    """Return the datasets of a group's known columns, unread, and add the others to `unused`."""

    def unread(parent: Any, name: str, depth: int) -> Any:
        node = _child(parent, name, path)
        if not isinstance(node, h5py.Group):
            return node
        if depth > 8:
            raise InputError(f"{path}: {name} is nested too deeply. Save plainer observations.")
        # Minari keeps a tuple's parts as _index_0, _index_1 and so on.
        order = {key: f"{int(key[7:]):09d}" if key.startswith("_index_") else key for key in node}
        parts = pictures.states_of(
            {key: unread(node, key, depth + 1) for key in node}, name, unused
        )
        return {order[key]: part for key, part in parts.items()}

    known = names.recognise(group, path)
    unused.extend(key for key in group if key not in known.values())
    return {name: unread(group, key, 0) for name, key in known.items()}


def _child(parent: Any, name: str, path: Path) -> Any:
    linked = isinstance(parent.get(name, getlink=True), h5py.ExternalLink)
    node = None if linked else parent[name]
    if node is None or (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)):
        raise InputError(f"{path}: {name} points into another file. Save the values themselves.")
    return node


def _load(items: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    datasets = leaves(tuple(items))
    check_size(sum(math.prod(part.shape) * part.dtype.itemsize for part in datasets), path)

    def read(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: read(part) for key, part in node.items()}
        filters = node.id.get_create_plist()
        for code, _, _, name in map(filters.get_filter, range(filters.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                raise InputError(
                    f"{path} is compressed with the HDF5 plug-in {name.decode() or code}, which "
                    "h5py lacks. Save it with gzip, or uncompressed."
                )
        # MATLAB stores its arrays with the axes reversed, and a vector as a matrix.
        return np.squeeze(node[()].T) if "MATLAB_class" in node.attrs else node[()]

    return pictures.decoded(list(map(read, items)), path)
