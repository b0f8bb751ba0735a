"""Flat NumPy archives: a row for each transition, under D4RL's names."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.errors import InputError
from ail.files import open_npz, replacing, writing

log = logging.getLogger(__name__)

_REQUIRED = ("observations", "actions", "terminals")
_OPTIONAL = ("rewards", "next_observations", "timeouts")


def read_npz(path: Path) -> list[Episode]:
    """Return the episodes of a flat archive, in its order."""
    columns = _read_columns(path)
    observations, successors = columns["observations"], columns.get("next_observations")
    fell = columns["terminals"].astype(bool)
    ends = fell | columns.get("timeouts", fell).astype(bool)
    if successors is None:
        log.warning("%s has no next_observations, so each episode loses its last action.", path)
    else:
        # Where a successor is not the next row's observation, a recording stopped unflagged.
        jumps = successors[:-1].astype(np.float32) != observations[1:].astype(np.float32)
        ends[:-1] |= jumps.any(axis=tuple(range(1, jumps.ndim)))
    ends[-1] = True

    episodes = []
    for number, (start, stop) in enumerate(itertools.pairwise([0, *np.flatnonzero(ends) + 1])):
        seen = observations[start:stop]
        if successors is not None:
            seen = np.concatenate([seen, successors[stop - 1 : stop]])
        if len(seen) == 1:
            continue  # its only action was the last
        taken = slice(start, start + len(seen) - 1)
        rewards = columns["rewards"][taken] if "rewards" in columns else None
        with numbered(path, number):
            episodes.append(Episode(seen, columns["actions"][taken], rewards, bool(fell[stop - 1])))
    if not episodes:
        raise InputError(f"{path} holds no whole transition. Save next_observations too.")
    return episodes


def write_npz(episodes: Sequence[Episode], path: Path) -> None:
    """Write episodes as a flat archive. `timeouts` marks every end that is not a fall."""
    ends = np.concatenate([np.arange(len(episode)) == len(episode) - 1 for episode in episodes])
    fell = np.concatenate([np.full(len(episode), episode.terminated) for episode in episodes])
    columns: dict[str, Any] = {
        "observations": np.concatenate([episode.observations[:-1] for episode in episodes]),
        "actions": np.concatenate([episode.actions for episode in episodes]),
        "next_observations": np.concatenate([episode.observations[1:] for episode in episodes]),
        "terminals": ends & fell,
        "timeouts": ends & ~fell,
    }
    if rewards := [episode.rewards for episode in episodes if episode.rewards is not None]:
        columns["rewards"] = np.concatenate(rewards)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez_compressed(file, **columns)


def _read_columns(path: Path) -> dict[str, np.ndarray]:
    with open_npz(path) as archive:
        if missing := [name for name in _REQUIRED if name not in archive]:
            raise InputError(
                f"{path} lacks {', '.join(missing)}; it holds {', '.join(archive) or 'nothing'}. "
                f"Save {', '.join(_REQUIRED)} and, where known, {', '.join(_OPTIONAL)}."
            )
        columns = {
            name: np.asarray(archive[name]) for name in _REQUIRED + _OPTIONAL if name in archive
        }

    def refuse(problem: str) -> InputError:
        return InputError(f"{path}: {problem}. Save a row of numbers for each transition.")

    shape = columns["observations"].shape
    if not shape or not shape[0]:
        raise refuse("it has no rows")
    for name, values in columns.items():
        if values.dtype.kind not in "fiub":
            raise refuse(f"{name} are of type {values.dtype}")
        if values.shape[:1] != shape[:1] or (name == "next_observations" and values.shape != shape):
            raise refuse(f"observations have shape {shape} but {name} {values.shape}")
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise refuse(f"{name} hold NaN or infinite values, first in row {row}")
        if name in ("rewards", "terminals", "timeouts"):
            if values.size != len(values):
                raise refuse(f"{name} have shape {values.shape}, not one value a row")
            columns[name] = values.reshape(-1)
        if name in ("terminals", "timeouts") and not np.isin(values, (0, 1)).all():
            raise refuse(f"{name} hold values other than 0 and 1")
    return {name: c.astype(c.dtype.newbyteorder("="), copy=False) for name, c in columns.items()}
