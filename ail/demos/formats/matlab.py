"""MATLAB's files up to version 7. Those of version 7.3 are HDF5."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ail.demos.formats import flat, marks
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size
from ail.demos.recording import Recording
from ail.errors import InputError


def read_mat(path: Path) -> Recording:
    """Read variables named as columns, or one struct of them, or an array of one an episode."""
    try:
        check_size(sum(8 * math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)), path)
        loaded = scipy.io.loadmat(path, appendmat=False, simplify_cells=True)
    except InputError:
        raise
    except (scipy.io.matlab.MatReadError, zlib.error, OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from None
    variables = {name: value for name, value in loaded.items() if not name.startswith("__")}
    given: Any = variables
    if not _has_observations(variables):
        holders = [name for name, value in variables.items() if _has_observations(value)]
        if len(holders) == 1:
            marks.note_unused(variables, holders, path)
            given = variables[holders[0]]
    return read_arrays(_by_episode(given) if isinstance(given, dict) else given, path)


def _has_observations(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and "observations" in flat.spelt(first, flat.NAMES)


def _by_episode(columns: dict[str, Any]) -> Any:
    """Turn cell arrays, with a cell for each episode, into a mapping for each."""
    cells = [v for v in columns.values() if isinstance(v, np.ndarray) and v.dtype == object]
    if len(cells) < len(columns) or len({cell.shape for cell in cells}) != 1:
        return columns
    return [dict(zip(columns, episode, strict=True)) for episode in zip(*cells, strict=True)]
