"""A row for each transition: the layout that D4RL, most archives and CSV files share."""

import collections
import itertools
import logging
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.data.flatten import flatten, leaves
from ail.demos.checks import numbered, tolerance_of
from ail.demos.formats.names import COLUMNS, END_FLAGS, FLAGS
from ail.demos.recording import Ends, Recording
from ail.errors import InputError, UnsoundError

log = logging.getLogger(__package__)

Columns = dict[str, np.ndarray]


def split(given: Mapping[str, Any], source: object) -> Recording:
    """Cut columns, under their own names, into episodes."""
    columns = _checked(given, source)
    columns = _by_step(columns | {"row": np.arange(len(columns["observations"]))}, source)
    ends, flagged, kind = _ends(columns, source)
    if "next_observations" not in columns:
        log.warning("%s has no next_observations, so each episode loses its last action.", source)
    else:  # there a recording stopped unflagged
        ends[:-1] |= _breaks(columns["next_observations"][:-1], columns["observations"][1:])
        ends |= columns.get("has_successor", 1) == 0

    episodes, stops = [], np.flatnonzero(ends) + 1
    for number, (start, stop) in enumerate(itertools.pairwise([0, *stops])):
        rows = {name: values[start:stop] for name, values in columns.items()}
        with numbered(source, number):
            episodes += _episode(rows, bool(flagged[stop - 1]), given.get("states", {}))
    if not episodes:
        raise InputError(f"{source} holds no whole transition. Save next_observations too.")
    if lone := len(stops) - len(episodes):
        log.warning("%s has %d lone rows without a successor, which are left out.", source, lone)
    marks = {"next_observations", "timeouts", "episode_starts", "episode"}
    listed = "last_rows" in given or ("step" in columns and (np.diff(columns["step"]) <= 0).any())
    return Recording(episodes, kind, bounded=bool(marks & columns.keys() or listed))


def join(episodes: Sequence[Episode]) -> Columns:
    """Return episodes as columns. `timeouts` marks every end that is no termination.

    A step that came without its successor keeps its row. If only some episodes end in one, it
    repeats its observation as the successor, and `has_successor` says so.
    """
    unfinished = [episode.last_reward is not None for episode in episodes]
    parts: dict[str, list[np.ndarray]] = collections.defaultdict(list)
    for episode in episodes:
        times = np.arange(episode.played)
        parts["observations"].append(episode.observations[: episode.played])
        for name, values in episode.with_last_step().items():
            parts[name].append(values)
        if not all(unfinished):
            successors = episode.observations[np.minimum(times + 1, len(episode))]
            parts["next_observations"].append(successors)
            if any(unfinished):
                parts["has_successor"].append(times < len(episode))
        parts["terminals"].append((times == times[-1]) & episode.terminated)
        parts["timeouts"].append((times == times[-1]) & (not episode.terminated))
    return {name: np.concatenate(values) for name, values in parts.items()}


def _episode(rows: Columns, terminated: bool, states: Columns) -> list[Episode]:
    """Return the episode in some rows, unless they hold no transition."""
    seen, actions, rewards = rows["observations"], rows.get("actions"), rows.get("rewards")
    last_reward = last_action = None
    if "next_observations" in rows and rows.get("has_successor", [True])[-1]:
        seen = np.concatenate([seen, rows["next_observations"][-1:]])
    else:
        last_reward = 0.0 if rewards is None else float(rewards[-1])
        last_action = None if actions is None else actions[-1]
    if not (length := len(seen) - 1):
        return []
    states = {name: values[rows["row"]] for name, values in states.items()}
    skips = "step" in rows and (np.diff(rows["step"]) != 1).any()
    episode = Episode(
        seen,
        None if actions is None else actions[:length],
        None if rewards is None else rewards[:length],
        terminated,
        last_reward,
        last_action,
        start={name: values[0] for name, values in states.items()} or None,
        states=states or None,
        flaw="skip some of their numbered steps" if skips else None,
    )
    return [episode]


def as_array(values: Any, name: str, source: object) -> np.ndarray:
    """Return rows as one array of numbers. A dictionary, or one for each row, is flattened."""
    try:
        first = values[0] if isinstance(values, list | tuple) and values else None
        if isinstance(values, Mapping) or (isinstance(values, tuple) and _are_parts(values)):
            values = flatten(values, keep=1)
        elif isinstance(first, Mapping) or (isinstance(first, tuple) and any(map(np.ndim, first))):
            values = [flatten(row) for row in values]
        array = np.asarray(values)
    except ValueError:
        raise _refusal(source, f"the rows of {name} differ in shape") from None
    if array.dtype.kind not in "fiub" or not array.ndim:
        raise _refusal(source, f"{name} are of type {array.dtype} and shape {array.shape}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def parts_of(values: Any) -> tuple[tuple[str, int], ...]:
    """Return the name and size of each array in a dictionary, as `as_array` joins them."""

    def sizes(value: Any, keep: int, *path: str) -> list[tuple[str, int]]:
        if not isinstance(value, Mapping | tuple):
            # Readers pad the numbers of a tuple's parts to nine digits, so that they sort.
            name = "/".join(re.sub(r"^0{6,8}(?=\d+$)", "", key) for key in path)
            return [(name, math.prod(np.shape(value)[keep:]))]
        keys = sorted(value, key=str) if isinstance(value, Mapping) else range(len(value))
        return [size for key in keys for size in sizes(value[key], keep, *path, str(key))]

    by_row = isinstance(values, list | tuple) and len(values) > 0
    whole = values[0] if by_row else values
    return tuple(sizes(whole, 0 if by_row else 1)) if isinstance(whole, Mapping) else ()


def _are_parts(values: tuple[Any, ...]) -> bool:
    """Whether a tuple has an array for each part of an observation, and not one for each row."""
    return any(np.ndim(part) > 1 for part in values) and len(values) < len(leaves(values)[0])


def _by_step(columns: Columns, source: object) -> Columns:
    """Sort rows by their episode and step, where the file numbers both and has mixed them."""
    if not columns.keys() >= {"episode", "step"}:
        return columns
    order = np.lexsort((columns["step"], columns["episode"]))
    episodes, steps = (np.diff(columns[name][order]) != 0 for name in ("episode", "step"))
    # Numbers repeat where files were joined, and each counts its episodes afresh.
    if not (episodes | steps).all() or (np.diff(order) == 1)[~episodes].all():
        return columns
    log.warning("%s has its rows out of order, so they are sorted by episode and step.", source)
    return {name: values[order] for name, values in columns.items()}


def _breaks(successors: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Return the rows whose successor is not the next row's observation."""
    axes = tuple(range(1, successors.ndim))
    if (broken := np.asarray((successors != following).any(axis=axes))).any():
        gaps = np.abs(successors[broken].astype(float) - following[broken])
        broken[broken] = (gaps > np.maximum(*map(tolerance_of, (successors, following)))).any(
            axis=axes
        )
    return broken


def _ends(columns: Columns, source: object) -> tuple[np.ndarray, np.ndarray, Ends]:
    """Return the rows that end an episode, those that may be terminations, and how sure that is."""
    nothing = np.zeros(len(columns["observations"]), bool)
    terminals, timeouts, dones = (columns.get(name, nothing) != 0 for name in END_FLAGS)
    ends = terminals | timeouts | dones | (columns.get("last_rows", nothing) != 0)
    ends[:-1] |= columns.get("episode_starts", nothing)[1:] != 0
    ends[:-1] |= columns.get("episode", nothing)[1:] != columns.get("episode", nothing)[:-1]
    if "step" in columns:
        ends[:-1] |= columns["step"][1:] <= columns["step"][:-1]
    if timeouts.any() and terminals[timeouts].all():
        log.warning("%s sets terminals at every time limit, so those are truncations.", source)
        terminals = terminals & ~timeouts
    if "terminals" in columns:
        exact = "timeouts" in columns or "dones" in columns
        flagged, kind = terminals, Ends.FALLS if exact else Ends.TERMINALS
    elif "timeouts" in columns:
        flagged, kind = ends & ~timeouts, Ends.FALLS if "dones" in columns else Ends.DONES
    else:
        flagged, kind = dones if "dones" in columns else ends.copy(), Ends.DONES
    ends[-1] = True
    return ends, flagged, kind


def _checked(given: Mapping[str, Any], source: object) -> Columns:
    # `marks` may add rows that end an episode for no stated reason, and a count of steps.
    names = [name for name in (*COLUMNS, "last_rows", "step") if name in given]
    columns = {name: as_array(given[name], name, source) for name in names}
    shape = columns["observations"].shape
    if not shape[0]:
        raise _refusal(source, "it has no rows")
    for name, values in columns.items():
        if values.shape[:1] != shape[:1] or (name == "next_observations" and values.shape != shape):
            raise _refusal(source, f"observations have shape {shape} but {name} {values.shape}")
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise UnsoundError(
                f"{source}: {name} hold NaN or infinite values, first in row {row}. Mend or remove "
                "that episode."
            )
        if name in ("rewards", "episode", "has_successor", *FLAGS):
            if values.size != len(values):
                raise _refusal(source, f"{name} have shape {values.shape}, not one value a row")
            columns[name] = values.reshape(-1)
        if name in FLAGS and not np.isin(values, (0, 1)).all():
            raise _refusal(source, f"{name} hold values other than 0 and 1")
    return columns


def _refusal(source: object, problem: str) -> InputError:
    return InputError(f"{source}: {problem}. Save a row of numbers for each transition.")
