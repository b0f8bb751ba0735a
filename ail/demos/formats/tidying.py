"""Put flat rows back in order, and leave out those that are no steps. Each change has a notice."""

import collections
import logging
from collections.abc import Iterator

import numpy as np

from ail.demos.formats.names import END_FLAGS

log = logging.getLogger(__package__)

Columns = dict[str, np.ndarray]


def tidy(columns: Columns, source: object) -> Columns:
    """Return the rows that are steps, in the order in which they were played."""
    columns = _by_step(columns, source)
    if (blank := _blank_rows(columns)).any():
        log.warning("%s has %d unused rows of zeros, which are left out.", source, blank.sum())
        columns = without(columns, blank)
    if "next_observations" in columns:
        columns = _by_successor(columns, source)
        if (late := _rows_after_the_end(columns)).any():
            log.warning("%s has %d rows after an end, which are left out.", source, late.sum())
            columns = without(columns, late)
    return columns


def without(columns: Columns, unwanted: np.ndarray) -> Columns:
    """Drop rows, and mark the row before each gap as its episode's last."""
    before_gap = np.r_[unwanted[1:], False]
    if "episode" not in columns:  # then rows missing at the very end only show a stopped recording
        before_gap[len(unwanted) - np.argmin(unwanted[::-1]) - 1] = False
    marked = columns | {"last_rows": _flag(columns, "last_rows") | before_gap}
    return _take(marked, ~unwanted)


def marked_ends(columns: Columns) -> np.ndarray:
    """Return the rows that a flag or a mark makes the last of an episode."""
    ends = _flag(columns, *END_FLAGS, "last_rows")
    ends[:-1] |= _flag(columns, "episode_starts")[1:]
    if "episode" in columns:
        ends[:-1] |= columns["episode"][1:] != columns["episode"][:-1]
    if "step" in columns:
        ends[:-1] |= columns["step"][1:] <= columns["step"][:-1]
    return ends


def breaks(columns: Columns) -> np.ndarray:
    """Return the rows whose successor is not the next row's observation, and the last row."""
    successors, observations = columns["next_observations"], columns["observations"]
    return np.r_[_any(~np.isclose(successors[:-1], observations[1:], rtol=1e-5, atol=1e-7)), True]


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
    return _take(columns, order)


def _blank_rows(columns: Columns) -> np.ndarray:
    """Return rows of zeros that no step leads into or out of. A state can really be all zeros."""
    observations, successors = columns["observations"], columns.get("next_observations")
    at_zero = ~_any(observations)
    blank, zero = np.zeros_like(at_zero), at_zero.copy()
    for name in columns.keys() & {"actions", "rewards", "next_observations"}:
        zero[zero] = ~_any(columns[name][zero])
    if zero.all() or not zero.any():
        return blank
    ends = marked_ends(columns)
    steps = np.abs(np.diff(observations[~zero][:10_000].astype(float), axis=0))
    usual = np.quantile(steps, 0.9, axis=0) if len(steps) else 0
    at_ends = np.zeros_like(zero)
    for start, stop in _runs(zero):
        at_ends[start:stop] = trailing = stop == len(zero) or ends[stop - 1]
        if not trailing and at_zero[stop]:
            continue
        if start == 0 or ends[start - 1]:
            blank[start:stop] = trailing or successors is not None or stop - start > 1
        elif successors is not None:
            blank[start:stop] = successors[start - 1].any()
        else:
            blank[start:stop] = (np.abs(observations[start - 1]) > 2 * usual).any()
    # If one episode is padded, so are those that happen to end near zero.
    return blank | at_ends if successors is None and (blank & at_ends).any() else blank


def _by_successor(columns: Columns, source: object) -> Columns:
    """Follow each stretch of rows with the one stretch that starts at its last successor."""
    flagged, broken = _flag(columns, *END_FLAGS), breaks(columns)
    if not (broken & ~flagged)[:-1].any():
        return columns
    if broken.mean() > 0.5:  # then rows of a body at rest may lie side by side by chance alone
        seen, later = (columns[k].astype(np.float32) for k in ("observations", "next_observations"))
        broken[:-1] |= _any(later[:-1] != seen[1:])
    stops = np.flatnonzero(flagged | broken) + 1
    starts = np.r_[0, stops[:-1]]

    def by_state(name: str, rows: np.ndarray, closed: np.ndarray) -> dict[bytes, list[int]]:
        states, found = columns[name][rows].astype(np.float32), collections.defaultdict(list)
        episodes = columns["episode"][rows] if "episode" in columns else np.zeros(len(rows))
        for piece in np.flatnonzero(~closed[rows]).tolist():
            found[states[piece].tobytes() + episodes[piece].tobytes()].append(piece)
        return found

    heads = by_state("observations", starts, _flag(columns, "episode_starts"))
    following: dict[int, int] = {}
    for state, pieces in by_state("next_observations", stops - 1, flagged).items():
        # Episodes can meet in one state. Which goes on as which matters only if they part again.
        nexts = heads.get(state, [])
        futures = {columns["next_observations"][starts[piece]].tobytes() for piece in nexts}
        if len(pieces) == len(nexts) and len(futures) == 1:
            following.update(zip(pieces, nexts, strict=True))
    order: list[int] = []
    for first in sorted(set(range(len(starts))) - set(following.values())):
        order.append(first)
        while order[-1] in following:
            order.append(following[order[-1]])
    if not following or len(order) < len(starts):  # the rest run in circles
        return columns
    log.warning("%s has its rows out of order, so each is followed by its successor's.", source)
    return _take(columns, np.concatenate([np.arange(starts[i], stops[i]) for i in order]))


def _rows_after_the_end(columns: Columns) -> np.ndarray:
    """Return flagged rows that carry on from a flagged row. Episodes of one step do not."""
    flagged = _flag(columns, *END_FLAGS)
    late = np.zeros_like(flagged)
    if (flagged[1:] & flagged[:-1]).any():
        broken = breaks(columns)
        for start, stop in _runs(flagged):
            if start and not broken[start - 1] and not broken[start : stop - 1].all():
                late[start + 1 : stop] = True
    return late


def _runs(rows: np.ndarray) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(np.r_[False, rows, False])).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def _flag(columns: Columns, *names: str) -> np.ndarray:
    found = np.zeros(len(columns["observations"]), bool)
    for name in columns.keys() & names:
        found |= columns[name] != 0
    return found


def _any(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.any(axis=tuple(range(1, values.ndim))))


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
