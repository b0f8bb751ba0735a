"""MATLAB's files up to version 7. Those of version 7.3 are HDF5."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ail.demos.formats import names
from ail.demos.formats.guards import check_size, reading
from ail.demos.formats.items import read_items
from ail.demos.recording import Recording


def read_mat(path: Path) -> Recording:
    """Read variables named as columns, or one struct of them, or an array of one an episode."""
    with reading(path):
        check_size(sum(8 * math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)), path)
        loaded = scipy.io.loadmat(path, appendmat=False, simplify_cells=True)
    given: Any = {name: value for name, value in loaded.items() if not name.startswith("__")}
    holders = [name for name, value in given.items() if _has_observations(value)]
    if len(holders) == 1 and not _has_observations(given):
        names.note_unused(given, holders, path)
        given = given[holders[0]]
    return read_items(_by_episode(given) if isinstance(given, dict) else given, path)


def _has_observations(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and "observations" in names.spelt(first)


def _by_episode(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Turn cell arrays, with a cell for each episode, into a mapping for each."""
    cells = [v for v in columns.values() if isinstance(v, np.ndarray) and v.dtype == object]
    if len(cells) < len(columns) or len({cell.shape for cell in cells}) != 1:
        return [columns]
    return [dict(zip(columns, episode, strict=True)) for episode in zip(*cells, strict=True)]
