"""The other ways in which files mark episodes, each turned into the columns that `flat` reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ail.demos.formats import flat
from ail.demos.formats.flat import Columns
from ail.demos.formats.names import END_FLAGS, FLAGS, MARKS, note_unused
from ail.demos.recording import Recording
from ail.errors import InputError

_COUNTS = ("episode_ends", "offsets", "episode_starts", "lengths")
_LEAST_STEPS = 8  # a shorter second axis is taken for part of a matrix, unless rewards have it too


def has_episode_axis(columns: Mapping[str, Any]) -> bool:
    """Whether arrays are shaped [episode, step, ...], or [step, episode, ...]."""
    shape = np.shape(columns["observations"])
    if len(shape) < 2 or shape[1] < 2:
        return False
    fitting = (shape[:2], (shape[0], shape[1] - 1), (shape[0] - 1, shape[1]))
    aligned = {name for name, values in columns.items() if np.shape(values)[:2] in fitting}
    if "rewards" in columns:
        scalar = "actions" not in columns or np.shape(columns["actions"])[:2] == shape[:2]
        several = np.size(columns["rewards"]) > len(columns["rewards"])
        return several and "rewards" in aligned and (len(shape) > 2 or scalar)
    marked = bool(aligned & {*FLAGS, "mask", "padding", "last"})
    marked |= np.size(columns.get("lengths", ())) == shape[0]
    return len(shape) > 2 and (marked or ("actions" in aligned and shape[1] >= _LEAST_STEPS))


def read_rows(given: Mapping[str, Any], source: object) -> Recording:
    """Return the episodes in columns and marks, which are under their own names."""
    columns = {
        name: np.asarray(values) if name in MARKS else flat.as_array(values, name, source)
        for name, values in given.items()
        if name != "states"
    }
    unfit = [name for name, values in columns.items() if values.dtype.kind not in "fiub"]
    columns = {name: values for name, values in columns.items() if name not in unfit}
    columns = _unstacked(columns) if has_episode_axis(columns) else _from_counts(columns, source)
    seen, taken = columns["observations"], columns.get("actions", columns.get("rewards"))
    if taken is not None and len(seen) == len(taken) + 1 and "next_observations" not in columns:
        columns |= {"observations": seen[:-1], "next_observations": seen[1:]}
    rows = len(columns["observations"])
    if all(len(values) == rows for name, values in columns.items() if name not in MARKS):
        marks = {name: columns.pop(name).ravel() for name in MARKS if name in columns}
        unfit += [name for name, values in marks.items() if values.size != rows]
        marks = {name: values for name, values in marks.items() if name not in unfit}
        columns = _from_flags(columns, marks)
        note_unused([*unfit, *marks], (), source)
    in_step = "states" in given and len(columns["observations"]) == len(given["observations"])
    return flat.split(columns | ({"states": given["states"]} if in_step else {}), source)


def with_successors(columns: Columns, final: np.ndarray) -> Columns:
    """Fold each `final` row, which holds an episode's last observation, into the row before it."""
    steps = np.flatnonzero(~final)
    after = np.minimum(steps + 1, len(final) - 1)
    folded = {name: values[steps] for name, values in columns.items()}
    folded["next_observations"] = columns["observations"][after]
    folded["has_successor"] = after > steps
    if "episode_starts" in columns:
        folded["has_successor"] &= columns["episode_starts"][after].ravel() != 1
    for name in columns.keys() & END_FLAGS:
        later = np.nan_to_num(columns[name][after]).reshape(-1) * final[after]
        folded[name] = np.maximum(folded[name].reshape(-1), later)
    return folded


def _unstacked(columns: Columns) -> Columns:
    """Lay the episodes of [episode, step, ...] arrays end to end, less their padding."""
    if _is_time_major(columns):
        columns = {k: v.swapaxes(0, 1) if v.ndim > 1 else v for k, v in columns.items()}
    seen = columns["observations"]
    count, length = seen.shape[:2]
    if any(np.shape(columns.get(k, ()))[1:2] == (length - 1,) for k in ("actions", "rewards")):
        length -= 1
        columns |= {"observations": seen[:, :-1], "next_observations": seen[:, 1:]}

    stated = []  # of which rows are real
    if (lengths := _whole_numbers(columns.get("lengths"))) is not None and len(lengths) == count:
        stated.append(np.arange(length) < columns.pop("lengths").reshape(count, 1))
    for name in ("mask", "padding"):
        if np.size(columns.get(name, ())) == count * length:
            changes = np.diff(1 * (columns[name].reshape(count, length) != 0))
            if (changes <= 0).all() or (changes >= 0).all():
                stated.append((columns.pop(name).reshape(count, length) != 0) == (name == "mask"))
    empty = np.asarray(np.isnan(columns["observations"].reshape(count, length, -1)).all(axis=2))
    valid = stated[0] if stated else ~np.logical_and.accumulate(empty[:, ::-1], axis=1)[:, ::-1]
    last = valid & ~np.pad(valid[:, 1:], [(0, 0), (0, 1)])
    if stated or empty.any() or not seen[:, -1].reshape(count, -1).any(axis=1).all():  # if padded
        columns["last_rows"] = last

    # A lane of a vector environment holds several episodes.
    lanes, starts = columns.get("episode", np.zeros(0)), np.zeros((count, length), bool)
    starts[:, 0] = True
    if lanes.size == count * length:
        starts[:, 1:] = np.diff(lanes.reshape(count, length)) != 0
    columns["episode"] = starts.cumsum().reshape(count, length)
    for name in columns.keys() & END_FLAGS:
        if columns[name].size == count:  # one flag an episode
            columns[name] = last & (columns[name].reshape(count, 1) != 0)
    return {k: v[valid] if v.shape[:2] == valid.shape else v for k, v in columns.items()}


def _is_time_major(columns: Columns) -> bool:
    """Whether steps lie along the first axis, as vector environments give them."""
    seen = columns["observations"]
    shapes = [columns[name].shape[:2] for name in columns.keys() & {"actions", "rewards"}]
    if shapes and shapes[0] != seen.shape[:2]:
        return bool(shapes[0][0] != len(seen))
    if len(seen) < 2 or np.size(columns.get("lengths", ())) == len(seen):
        return False
    if (successors := columns.get("next_observations", seen[:0])).shape == seen.shape:
        down, across = successors[:-1] == seen[1:], successors[:, :-1] == seen[:, 1:]
        return bool(down.mean() > across.mean())
    corner = np.nan_to_num(seen[:200, :200].astype(float))
    down, across = (np.abs(np.diff(corner, axis=axis)).mean() for axis in (0, 1))
    return bool(len(seen) > seen.shape[1] and down < across)


def _from_counts(columns: Columns, source: object) -> Columns:
    """Mark the last rows that a list of ends, starts or lengths gives."""
    observed = len(columns["observations"])
    rows = min(len(columns[k]) for k in columns.keys() & {"observations", "actions", "rewards"})
    stops, unfit = None, []
    for name in _COUNTS:
        numbers = _whole_numbers(columns.get(name))
        if numbers is None or len(numbers) == rows:
            continue
        if (found := _stops(name, numbers, rows)) is None:
            unfit.append(name)
        else:
            stops = found
            del columns[name]
    if stops is None and observed > rows:
        flags = [columns[k].ravel() != 0 for k in columns.keys() & END_FLAGS]
        if flags and all(len(flag) == rows for flag in flags):
            stops = np.union1d(np.flatnonzero(np.any(flags, axis=0)) + 1, [rows])
    if stops is None:
        if unfit and not columns.keys() & {*FLAGS, "episode", "next_observations"}:
            raise InputError(
                f"{source}: its {unfit[0]} do not cut its {rows:,} rows into episodes. Correct "
                "them, or flag each episode's last row in terminals or timeouts."
            )
        return columns

    last = np.isin(np.arange(rows), stops - 1)
    for name in columns.keys() & END_FLAGS:
        if columns[name].size == len(stops) != rows:  # one flag an episode
            columns[name] = np.isin(np.arange(rows), stops[columns[name].ravel() != 0] - 1)
    if observed == rows + len(stops) and "next_observations" not in columns:
        places = np.arange(rows) + np.r_[0, last[:-1].cumsum()]
        seen = columns["observations"]
        columns |= {"observations": seen[places], "next_observations": seen[places + 1]}
    return columns | {"last_rows": last}


def _stops(name: str, numbers: np.ndarray, rows: int) -> np.ndarray | None:
    """Return the row after each episode's last, or None if the numbers cannot mean that."""
    if name == "lengths":
        if len(numbers) == 1 and numbers[0] > 0 and rows % numbers[0] == 0:
            numbers = numbers.repeat(rows // numbers[0])
        stops = (numbers + (numbers.sum() + len(numbers) == rows)).cumsum()  # with final rows
    elif numbers[0] == 0:
        stops = np.r_[numbers[1:], [rows] * int(numbers[-1] < rows)].astype(int)
    else:
        stops = numbers + (name == "episode_ends" and numbers[-1] == rows - 1)
    return stops if (np.diff(np.r_[0, stops]) > 0).all() and stops[-1] <= rows else None


def _whole_numbers(values: np.ndarray | None) -> np.ndarray | None:
    if values is None or not values.size or values.size != max(values.shape, default=1):
        return None
    whole = np.isfinite(values).all() and (np.abs(values) < 2**53).all() and not (values % 1).any()
    return values.ravel().astype(np.int64) if whole else None


def _from_flags(columns: Columns, marks: Columns) -> Columns:
    """Apply the marks that have a value a row, and take those that fit out of `marks`."""

    def take(name: str, values: tuple[int, ...] = (0, 1)) -> np.ndarray | None:
        return marks.pop(name) if name in marks and np.isin(marks[name], values).all() else None

    if (kinds := take("step_type", (0, 1, 2))) is not None:
        marks |= {"offsets": kinds == 0, "is_last": kinds == 2}
    if (going := take("not_dones")) is not None:
        marks.setdefault("last", going == 0)
    if "mask" in marks and _is_one_less_terminals(marks["mask"], columns):
        columns["terminals"] = marks.pop("mask") == 0
    same = {"absorbing": "terminals", "last": "dones", "offsets": "episode_starts"}
    for name, meaning in (same | {"episode_ends": "last_rows"}).items():
        if meaning not in columns and (flag := take(name)) is not None:
            columns[meaning] = flag
    if "step" in marks and _counts_steps(marks["step"], columns):
        columns["step"] = marks.pop("step")

    unwanted = np.zeros(len(columns["observations"]), bool)
    for name, absent in (("mask", 0), ("padding", 1)):
        if name in marks and (marks[name] != absent).any() and (flag := take(name)) is not None:
            unwanted |= flag == absent
    final = take("is_last")
    if final is not None:
        columns["last_rows"] = final = final != 0
        if "terminals" in columns:  # which RLDS keeps for terminations alone
            columns.setdefault("timeouts", np.zeros_like(final))
    if unwanted.any():  # the row before a gap is its episode's last
        columns["last_rows"] = columns.get("last_rows", False) | np.r_[unwanted[1:], False]
        columns = {name: values[~unwanted] for name, values in columns.items()}
        final = None if final is None else final[~unwanted]
    if final is not None and _are_fillers(columns, final):
        columns = with_successors(columns, final)
        columns["last_rows"] = np.r_[final[1:], False][~final]
    return columns


def _are_fillers(columns: Columns, final: np.ndarray) -> bool:
    """Whether `final` rows hold only an observation, as the last step of an RLDS episode does."""
    if "next_observations" in columns or final.all() or len(final) != len(columns["observations"]):
        return False
    return "rewards" not in columns or not np.nan_to_num(columns["rewards"][final]).any()


def _is_one_less_terminals(mask: np.ndarray, columns: Columns) -> bool:
    """Whether a mask is what multiplies a successor's value. Padding comes in runs instead."""
    zeros = mask == 0
    if "terminals" in columns or (zeros[1:] & zeros[:-1]).any() or not np.isin(mask, (0, 1)).all():
        return False
    dones = columns.get("dones", zeros)
    return dones.size == zeros.size and bool(dones.ravel()[zeros].all())


def _counts_steps(step: np.ndarray, columns: Columns) -> bool:
    """Whether a column counts each episode's steps by one, and is no clock or other number."""
    if _whole_numbers(step) is None or len(step) < 2:
        return False
    if np.size(columns.get("episode", ())) == len(step):
        step = step[np.lexsort((step, columns["episode"].ravel()))]
    return bool((np.diff(step.astype(np.int64)) == 1).mean() > 0.5)
