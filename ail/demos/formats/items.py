"""Episodes that stand one by one, each as a mapping or an object with its columns."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.demos.formats import flat, marks, names
from ail.demos.formats.names import COLUMNS, END_FLAGS, MARKS
from ail.demos.recording import Ends, Recording
from ail.errors import InputError

_FIELDS = [field.name for field in dataclasses.fields(Episode)]


def read_items(items: Sequence[Any], source: object) -> Recording:
    """Return the episodes of items that each hold one, or flat columns."""
    if not items:
        raise InputError(f"{source} holds no episodes. Give at least one.")
    parts = [_read(item, source, i, among_others=len(items) > 1) for i, item in enumerate(items)]
    keys = [list(item.keys()) for item in items if hasattr(item, "keys")]
    used = [key for found in keys for key in names.recognise(found, source).values()]
    names.note_unused(itertools.chain(*keys), [*used, *_FIELDS], source)
    return joined(parts)._replace(bounded=len(parts) > 1 or parts[0].bounded)


def joined(parts: Sequence[Recording]) -> Recording:
    """Return several recordings as one, which is as sure of its ends as the least sure of them."""
    episodes = [episode for part in parts for episode in part.episodes]
    # Python's 0 and 0.5 are of two types, and so are the same numbers in two formats.
    for name in ("observations", "actions", "rewards"):
        columns = [getattr(episode, name) for episode in episodes]
        if all(c is not None for c in columns) and len(types := {c.dtype for c in columns}) > 1:
            episodes = [
                dataclasses.replace(episode, **{name: column.astype(np.result_type(*types))})
                for episode, column in zip(episodes, columns, strict=True)
            ]
    ends = max((part.ends for part in parts), key=lambda ends: ends.value)
    if len(layouts := sorted({part.parts for part in parts if part.parts})) > 1:
        raise InputError(
            f"some observations have the parts {dict(layouts[0])}, and others {dict(layouts[1])}. "
            "Give one dataset alone."
        )
    return Recording(episodes, ends, all(part.bounded for part in parts), *layouts)


def _read(item: Any, source: object, number: int, *, among_others: bool) -> Recording:
    if isinstance(item, Episode):
        return Recording([item])
    if not hasattr(item, "keys"):
        spellings = " ".join(COLUMNS.values()).split()
        item = {name: getattr(item, name) for name in spellings if hasattr(item, name)}
    spelt = names.recognise(item.keys(), source)
    columns = {name: item[key] for name, key in spelt.items() if item[key] is not None}
    for name in columns.keys() - END_FLAGS - MARKS.keys():
        columns[name] = flat.as_array(columns[name], name, source)
    recording = _episodes(columns, spelt, source, number, among_others)
    return recording._replace(parts=flat.parts_of(item[spelt["observations"]]))


def _episodes(
    columns: dict[str, Any], spelt: dict[str, str], source: object, number: int, among_others: bool
) -> Recording:
    of_several = marks.has_episode_axis(columns) or columns.keys() & MARKS.keys() - {"step"}
    if of_several and all(np.ndim(columns[name]) for name in columns.keys() & END_FLAGS):
        return marks.read_rows(columns, source)
    rows = len(columns["observations"])
    of_steps = [columns[name] for name in columns.keys() & COLUMNS.keys() - {"observations"}]
    steps = {len(values) for values in of_steps if np.ndim(values)}
    for name in columns.keys() & END_FLAGS:
        if not np.ndim(columns[name]):  # one flag for the episode belongs on its last row
            before = np.zeros(max(0, min(steps, default=rows - 1) - 1), bool)
            columns[name] = np.r_[before, columns[name]]
    if steps - {rows - 1} or "next_observations" in columns or ("step" in columns and not steps):
        return marks.read_rows(columns, source)
    flags = {name: np.ravel(columns[name]) for name in END_FLAGS if name in columns}
    if columns.keys() & {"episode", "episode_starts"} or any(f[:-1].any() for f in flags.values()):
        # A stream, with resets inside.
        return marks.read_rows(columns | {"observations": columns["observations"][:-1]}, source)
    names.note_unused([] if number else columns.keys() & MARKS.keys(), (), source)

    last = {name: bool(flag[-1:].any()) for name, flag in flags.items()}
    terminated = last.get("terminals", last.get("dones", among_others and not flags))
    # Gymnasium's names keep the two apart. Older ones are set at a time limit too.
    terminated &= not last.get("timeouts") or spelt.get("terminals", "").startswith("terminat")
    rewards = columns["rewards"].reshape(-1) if "rewards" in columns else None
    with numbered(source, number):
        episode = Episode(columns["observations"], columns.get("actions"), rewards, terminated)
    if len(flags) > 1:
        return Recording([episode])
    sure = "terminals" in flags and spelt.get("actions") != "acts"  # which is `imitation`'s name
    return Recording([episode], Ends.TERMINALS if sure else Ends.DONES, bounded=bool(steps))
