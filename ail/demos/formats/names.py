"""The names that files give to the columns of demonstrations, and to marks of their episodes."""

import logging
from collections.abc import Collection, Iterable, Mapping

from ail.errors import InputError

log = logging.getLogger(__package__)

COLUMNS = {
    "observations": "observations observation obs states state s",
    "actions": "actions action acts acs act a",
    "rewards": "rewards reward rews rew r",
    "next_observations": "next_observations next_observation next_obs next_states next_state",
    "terminals": "terminals terminal terminations termination terminated is_terminal",
    "timeouts": "timeouts timeout truncations truncation truncated",
    "dones": "dones done",
    "episode_starts": "episode_starts episode_start is_first",
    "episode": (
        "episode episode_id episode_index ep trajectory traj episode_ids episode_idx ep_id "
        "trajectory_id trajectory_ids traj_id traj_ids"
    ),
    "has_successor": "has_successor",
}
"""Each column's own name, and all that it goes by. Of two in one file, the earlier is used."""

MARKS = {
    "episode_ends": "episode_ends episode_end ends end end_indices ep_ends traj_ends",
    "offsets": "offsets episode_offsets starts start_indices ep_starts traj_starts",
    "lengths": (
        "episode_lengths episode_length episode_lens ep_lengths ep_lens ep_len trajectory_lengths "
        "traj_lengths traj_lens path_lengths seq_lengths seq_lens lengths length lens"
    ),
    "mask": "mask masks valid valids is_valid valid_mask attention_mask",
    "padding": "padding padded is_pad is_padding pad_mask padding_mask",
    "is_last": "is_last",
    "step_type": "step_type step_types",
    "absorbing": "absorbing",
    "last": "last lasts dones_float",
    "not_dones": "not_dones not_done",
    "step": "step steps timestep timesteps time_step frame_index step_index t",
}
"""As `COLUMNS`. These words mean other things too, so an array that does not fit is left out."""

END_FLAGS = ("terminals", "timeouts", "dones")
FLAGS = (*END_FLAGS, "episode_starts")
ZARR_NODES = (".zarray", ".zgroup", "zarr.json")
"""The files that describe an array or a group of a Zarr store."""


def spelt(found: Iterable[str], names: Mapping[str, str] = COLUMNS) -> dict[str, str]:
    """Return, for each of `names` that is present, how it is spelt among `found`."""
    by_spelling = {str(name).lower().replace(" ", "_").replace("-", "_"): name for name in found}
    return {
        name: by_spelling[present[0]]
        for name, spellings in names.items()
        if (present := [word for word in spellings.split() if word in by_spelling])
    }


def recognise(found: Iterable[str], source: object) -> dict[str, str]:
    """Return, for each column and each mark that is present, its name among `found`."""
    if "observations" not in (known := spelt(found := list(found), COLUMNS | MARKS)):
        raise InputError(
            f"{source} lacks observations; it holds {', '.join(map(str, found))[:300] or 'nothing'}"
            ". Save observations (in a table, as obs_0, obs_1 and so on) and, where known, "
            "actions, rewards, next_observations, terminals and timeouts."
        )
    return known


def pick(found: Iterable[str], source: object) -> dict[str, str]:
    """Return what `recognise` does, and name the rest in a notice."""
    known = recognise(found := list(found), source)
    note_unused(found, known.values(), source)
    return known


def training_split(splits: Collection[str], source: object) -> str:
    """Return which split is read: `train`, or the only one."""
    if "train" not in splits and len(splits) != 1:
        raise InputError(
            f"{source} has no split named train, but {', '.join(splits)[:300]}. Give one alone."
        )
    chosen = "train" if "train" in splits else next(iter(splits))
    note_unused(splits, [chosen], source, "splits")
    return chosen


def note_unused(
    found: Iterable[str], used: Iterable[str], source: object, kind: str = "columns"
) -> None:
    """Name whatever a source holds that is not read."""
    used = set(used)
    if unused := [str(name) for name in dict.fromkeys(found) if name not in used]:
        more = f" and {len(unused) - 30:,} more" if len(unused) > 30 else ""
        log.warning("%s: these %s are not used: %s.", source, kind, ", ".join(unused[:30]) + more)
