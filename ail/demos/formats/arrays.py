"""Episodes that stand one by one: given from Python, or as Minari and `imitation` keep them."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.demos.formats import flat, marks
from ail.demos.recording import Ends, Recording
from ail.errors import InputError

_ENDS = {"terminals", "timeouts", "dones"}
_FIELDS = [field.name for field in dataclasses.fields(Episode)]


def read_arrays(given: Any, source: object) -> Recording:
    """Return the episodes in a mapping of flat columns, or in a sequence with an item for each."""
    if isinstance(given, Episode) or hasattr(given, "keys"):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(
            f"demos is of type {type(given).__name__}. Give a name, a path, a mapping of columns "
            "or a list of episodes."
        )
    items = list(given)
    parts = [
        _read_one(item, source, i, among_others=len(items) > 1) for i, item in enumerate(items)
    ]
    if named := [list(item.keys()) for item in items if hasattr(item, "keys")]:
        used = [name for names in named for name in marks.recognise(names, source).values()]
        marks.note_unused(itertools.chain(*named), [*used, *_FIELDS], source)
    if not parts:
        raise InputError(f"{source} holds no episodes. Give at least one.")
    return Recording(
        _in_one_type([episode for part in parts for episode in part.episodes]),
        max((part.ends for part in parts), key=lambda ends: ends.value),
        bounded=len(parts) > 1 or parts[0].bounded,
    )


def _read_one(item: Any, source: object, number: int, *, among_others: bool) -> Recording:
    if isinstance(item, Episode):
        return Recording([item])
    columns, spelt = _columns(item, source)
    of_several = marks.has_episode_axis(columns) or columns.keys() & marks.MARKS.keys() - {"step"}
    if of_several and all(np.ndim(columns[name]) for name in columns.keys() & _ENDS):
        return flat.split(marks.as_rows(columns, source), source)
    rows, marked = len(columns["observations"]), columns.keys() & {"episode", "episode_starts"}
    of_steps = [columns[name] for name in columns.keys() & flat.NAMES.keys() - {"observations"}]
    steps = {len(values) for values in of_steps if np.ndim(values)}
    length = min(steps, default=rows - 1)
    for name in columns.keys() & _ENDS:
        if not np.ndim(columns[name]):  # one flag for the episode belongs on its last row
            columns[name] = np.r_[np.zeros(max(0, length - 1), bool), columns[name]]
    if steps - {rows - 1} or "next_observations" in columns or ("step" in columns and not steps):
        return flat.split(marks.as_rows(columns, source), source)
    flags = {name: np.ravel(columns[name]) for name in _ENDS if name in columns}
    if marked or any(flag[:-1].any() for flag in flags.values()):  # a stream, with resets inside
        stream = columns | {"observations": columns["observations"][:-1]}
        return flat.split(marks.as_rows(stream, source), source)
    marks.note_unused([] if number else columns.keys() & marks.MARKS.keys(), (), source)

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


def _columns(item: Any, source: object) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the known columns of a mapping or an object, and what it calls them."""
    if not hasattr(item, "keys"):
        spellings = " ".join(flat.NAMES.values()).split()
        item = {name: getattr(item, name) for name in spellings if hasattr(item, name)}
    spelt = marks.recognise(item.keys(), source)
    columns = {name: item[key] for name, key in spelt.items() if item[key] is not None}
    for name in columns.keys() - _ENDS - marks.MARKS.keys():
        columns[name] = flat.as_array(columns[name], name, source)
    return columns, spelt


def _in_one_type(episodes: list[Episode]) -> list[Episode]:
    """Give all episodes' rewards one type, where Python's 0 and 0.5 have given them two."""
    types = {episode.rewards.dtype for episode in episodes if episode.rewards is not None}
    return [
        dataclasses.replace(episode, rewards=episode.rewards.astype(np.result_type(*types)))
        if len(types) > 1 and episode.rewards is not None
        else episode
        for episode in episodes
    ]
