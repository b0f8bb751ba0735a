"""A row for each transition: the layout that D4RL, most archives and CSV files share."""

import collections
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.data.flatten import flatten, leaves
from ail.demos.checks import numbered
from ail.demos.recording import Ends, Recording
from ail.errors import InputError, UnsoundError

log = logging.getLogger(__name__)

Columns = dict[str, np.ndarray]

NAMES = {
    "observations": "observations observation obs states state s",
    "actions": "actions action acts acs act a",
    "rewards": "rewards reward rews rew r",
    "next_observations": "next_observations next_observation next_obs next_states next_state",
    "terminals": "terminals terminal terminations termination terminated is_terminal",
    "timeouts": "timeouts timeout truncations truncation truncated",
    "dones": "dones done",
    "episode_starts": "episode_starts episode_start is_first",
    "episode": "episode episode_id episode_index ep trajectory traj",
}
"""Each column's own name, and all that it goes by. Of two in one file, the earlier is used."""
FLAGS = ("terminals", "timeouts", "dones", "episode_starts")


def recognise(found: Iterable[str], source: object) -> dict[str, str]:
    """Return, for each column that is present, its name among `found`."""
    found = list(found)
    by_spelling = {str(name).lower().replace(" ", "_").replace("-", "_"): name for name in found}
    known = {
        name: by_spelling[spelt[0]]
        for name, spellings in NAMES.items()
        if (spelt := [own for own in spellings.split() if own in by_spelling])
    }
    if "observations" not in known:
        raise InputError(
            f"{source} lacks observations; it holds {', '.join(map(str, found))[:300] or 'nothing'}"
            ". Save observations and, where known, actions, rewards, next_observations, terminals "
            "and timeouts."
        )
    return known


def split(given: Mapping[str, Any], source: object) -> Recording:
    """Cut columns, under their own names, into episodes."""
    columns = _checked(given, source)
    observations, successors = columns["observations"], columns.get("next_observations")
    ends, flagged, kind = _ends(columns, source)
    if successors is None:
        log.warning("%s has no next_observations, so each episode loses its last action.", source)
    else:
        # Where a successor is not the next row's observation, a recording stopped unflagged.
        jumps = ~np.isclose(successors[:-1], observations[1:], rtol=1e-5, atol=1e-7)
        ends[:-1] |= jumps.any(axis=tuple(range(1, jumps.ndim)))

    episodes = []
    for number, (start, stop) in enumerate(itertools.pairwise([0, *np.flatnonzero(ends) + 1])):
        seen, last_reward = observations[start:stop], None
        if successors is not None:
            seen = np.concatenate([seen, successors[stop - 1 : stop]])
        else:
            last_reward = float(columns["rewards"][stop - 1]) if "rewards" in columns else 0.0
        if len(seen) == 1:
            continue  # its only action was the last
        actions, rewards = (
            columns[name][start : start + len(seen) - 1] if name in columns else None
            for name in ("actions", "rewards")
        )
        state = {name: own[start] for name, own in given.get("states", {}).items()} or None
        with numbered(source, number):
            fell = bool(flagged[stop - 1])
            lone = (
                columns["actions"][stop - 1]
                if successors is None and "actions" in columns
                else None
            )
            episodes.append(Episode(seen, actions, rewards, fell, last_reward, lone, state))
    if not episodes:
        raise InputError(f"{source} holds no whole transition. Save next_observations too.")
    marks = {"next_observations", "timeouts", "episode_starts", "episode"}
    return Recording(episodes, kind, bounded=bool(marks & columns.keys()))


def join(episodes: Sequence[Episode]) -> Columns:
    """Return episodes as columns. `timeouts` marks every end that is not a fall.

    Episodes that came without their final observations go back to being so.
    """
    unfinished = all(episode.last_reward is not None for episode in episodes)
    parts: dict[str, list[np.ndarray]] = collections.defaultdict(list)
    for episode in episodes:
        rows = len(episode) + unfinished
        parts["observations"].append(episode.observations[:rows])
        lasts: dict[str, Any] = {"actions": episode.last_action, "rewards": episode.last_reward}
        for name, last in lasts.items():
            if (own := getattr(episode, name)) is not None:
                more = [np.asarray(last, own.dtype).reshape(own[:1].shape)] if unfinished else []
                parts[name] += [own, *more]
        if not unfinished:
            parts["next_observations"].append(episode.observations[1:])
        end = np.arange(rows) == rows - 1
        parts["terminals"].append(end & episode.terminated)
        parts["timeouts"].append(end & (not episode.terminated))
    return {name: np.concatenate(own) for name, own in parts.items()}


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


def _are_parts(values: tuple[Any, ...]) -> bool:
    """Whether a tuple has an array for each part of an observation, and not one for each row."""
    return any(np.ndim(own) > 1 for own in values) and len(values) < len(leaves(values)[0])


def _ends(columns: Columns, source: object) -> tuple[np.ndarray, np.ndarray, Ends]:
    """Return the rows that end an episode, those that may be falls, and how sure that is."""
    nothing = np.zeros(len(columns["observations"]), bool)
    terminals, timeouts, dones, starts = (columns.get(name, nothing) != 0 for name in FLAGS)
    ends = terminals | timeouts | dones
    ends[:-1] |= starts[1:]
    if "episode" in columns:
        ends[:-1] |= columns["episode"][1:] != columns["episode"][:-1]
    if timeouts.any() and terminals[timeouts].all():
        log.warning("%s sets terminals at every time limit, so those are no falls.", source)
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
    columns = {name: as_array(given[name], name, source) for name in NAMES if name in given}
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
        if name in ("rewards", "episode", *FLAGS):
            if values.size != len(values):
                raise _refusal(source, f"{name} have shape {values.shape}, not one value a row")
            columns[name] = values.reshape(-1)
        if name in FLAGS and not np.isin(values, (0, 1)).all():
            raise _refusal(source, f"{name} hold values other than 0 and 1")
    return columns


def _refusal(source: object, problem: str) -> InputError:
    return InputError(f"{source}: {problem}. Save a row of numbers for each transition.")
