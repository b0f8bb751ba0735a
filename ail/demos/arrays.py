"""Episodes that stand one by one: given from Python, or as Minari and `imitation` keep them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos import flat
from ail.demos.checks import numbered
from ail.demos.recording import Ends, Recording
from ail.errors import InputError

_ENDS = ("terminals", "timeouts", "dones")


def read_arrays(given: Any, source: object) -> Recording:
    """Return the episodes in a mapping of flat columns, or in a sequence with an item for each."""
    if isinstance(given, Mapping | Episode):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(
            f"demos is of type {type(given).__name__}. Give a name, a path, a mapping of columns "
            "or a list of episodes."
        )
    parts = [_read_one(item, source, number) for number, item in enumerate(given)]
    if not parts:
        raise InputError(f"{source} holds no episodes. Give at least one.")
    return Recording(
        [episode for part in parts for episode in part.episodes],
        max((part.ends for part in parts), key=lambda ends: ends.value),
        bounded=len(parts) > 1 or parts[0].bounded,
    )


def _read_one(item: Any, source: object, number: int) -> Recording:
    if isinstance(item, Episode):
        return Recording([item])
    if not isinstance(item, Mapping):
        spellings = " ".join(flat.NAMES.values()).split()
        item = {name: getattr(item, name) for name in spellings if hasattr(item, name)}
    item = {name: values for name, values in item.items() if values is not None}
    columns = {name: item[own] for name, own in flat.recognise(item, source).items()}
    whole = {
        name: flat.as_array(columns[name], name, source)
        for name in ("observations", "actions", "rewards")
        if name in columns
    }
    flags = {name: np.ravel(columns[name]) for name in _ENDS if name in columns}
    steps = [len(own) for name, own in whole.items() if name != "observations"]
    steps += [len(own) for name, own in flags.items() if np.ndim(columns[name])]
    if steps and (set(steps) != {len(whole["observations"]) - 1} or "next_observations" in columns):
        for name, own in flags.items():  # one flag for the episode belongs on its last row
            if not np.ndim(columns[name]):
                columns[name] = np.r_[np.zeros(max(0, steps[0] - 1), bool), own]
        return flat.split(columns | whole, source)
    if not steps and columns.keys() & {"next_observations", "episode", "episode_starts"}:
        return flat.split(columns | whole, source)

    if any(own[:-1].any() for own in flags.values()):  # one stream, with resets inside it
        rows = whole["observations"]
        return flat.split(columns | whole | {"observations": rows[:-1]}, source)
    last = {name: bool(own[-1:].any()) for name, own in flags.items()}
    fell = last.get("terminals", last.get("dones", False) and not last.get("timeouts"))
    rewards = whole["rewards"].reshape(-1) if "rewards" in whole else None
    with numbered(source, number):
        episode = Episode(whole["observations"], whole.get("actions"), rewards, fell, None, None)
    if len(flags) > 1:
        return Recording([episode])
    # `imitation` sets its `terminal` at a time limit too.
    ends = Ends.DONES if "acts" in item or "dones" in flags else Ends.TERMINALS
    return Recording([episode], ends, bounded=bool(steps or flags))
