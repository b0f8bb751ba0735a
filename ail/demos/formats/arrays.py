"""Episodes that stand one by one: given from Python, or as Minari and `imitation` keep them."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.demos.formats import flat
from ail.demos.recording import Ends, Recording
from ail.errors import InputError

_ENDS = {"terminals", "timeouts", "dones"}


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
    parts = [_read_one(own, source, i, among_others=len(items) > 1) for i, own in enumerate(items)]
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
    rows, marks = len(columns["observations"]), columns.keys() & {"episode", "episode_starts"}
    steps = {len(own) for name, own in columns.items() if name != "observations" and np.ndim(own)}
    length = min(steps, default=rows - 1)
    for name in columns.keys() & _ENDS:
        if not np.ndim(columns[name]):  # one flag for the episode belongs on its last row
            columns[name] = np.r_[np.zeros(max(0, length - 1), bool), columns[name]]
    if steps - {rows - 1} or "next_observations" in columns:
        return flat.split(columns, source)
    flags = {name: np.ravel(columns[name]) for name in _ENDS if name in columns}
    if marks or any(own[:-1].any() for own in flags.values()):  # one stream, with resets inside it
        return flat.split(columns | {"observations": columns["observations"][:-1]}, source)

    last = {name: bool(own[-1:].any()) for name, own in flags.items()}
    fell = last.get("terminals", last.get("dones", among_others and not flags))
    # Gymnasium's names keep the two apart. Older ones are set at a time limit too.
    fell &= not last.get("timeouts") or spelt.get("terminals", "").startswith("terminat")
    rewards = columns["rewards"].reshape(-1) if "rewards" in columns else None
    with numbered(source, number):
        episode = Episode(columns["observations"], columns.get("actions"), rewards, fell)
    if len(flags) > 1:
        return Recording([episode])
    sure = "terminals" in flags and spelt.get("actions") != "acts"  # which is `imitation`'s name
    return Recording([episode], Ends.TERMINALS if sure else Ends.DONES, bounded=bool(steps))


def _columns(item: Any, source: object) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the known columns of a mapping or an object, and what it calls them."""
    if not hasattr(item, "keys"):
        spellings = " ".join(flat.NAMES.values()).split()
        item = {name: getattr(item, name) for name in spellings if hasattr(item, name)}
    spelt = flat.recognise(item.keys(), source)
    columns = {name: item[own] for name, own in spelt.items() if item[own] is not None}
    for name in columns.keys() - _ENDS:
        columns[name] = flat.as_array(columns[name], name, source)
    return columns, spelt


def _in_one_type(episodes: list[Episode]) -> list[Episode]:
    """Give all episodes' rewards one type, where Python's 0 and 0.5 have given them two."""
    types = {own.rewards.dtype for own in episodes if own.rewards is not None}
    return [
        dataclasses.replace(own, rewards=own.rewards.astype(np.result_type(*types)))
        if len(types) > 1 and own.rewards is not None
        else own
        for own in episodes
    ]
