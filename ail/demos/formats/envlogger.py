"""EnvLogger's logs, in which the study's datasets are published."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.demos.formats.envlogger_values import Data, Datum, items, to_array
from ail.demos.formats.guards import reading
from ail.demos.formats.riegeli.container import read_records
from ail.errors import InputError

MARKER, _STEPS, _OFFSETS = FILES = ("metadata.riegeli", "steps.riegeli", "step_offsets.riegeli")
_FIRST, _MIDDLE, _LAST = range(3)


class _Step(NamedTuple):
    """An observation, with the action and the reward that led to it unless it is the first."""

    observation: np.ndarray
    action: np.ndarray | None = None
    reward: np.ndarray | None = None
    last: bool = False
    terminated: bool = False


def read_logs(root: Path, shown_as: Path | None = None) -> list[Episode]:
    """Return the episodes of every log in or below `root`, with logs and files in name order.

    Messages speak of `shown_as`, if `root` is only where an archive was unpacked.
    """
    shown_as = shown_as or root
    episodes: list[Episode] = []
    for marker in sorted(root.rglob(MARKER)):
        for folder in sorted({path.parent for path in marker.parent.glob("*/step*.riegeli")}):
            with reading(shown_as / folder.relative_to(root) / _STEPS):
                for steps in _split(_read_steps(folder)):
                    with numbered(shown_as, len(episodes)):
                        episodes.append(_episode(steps))
    if not episodes:
        raise InputError(f"{shown_as} holds no EnvLogger log with an episode. Check the path.")
    return episodes


def _read_steps(folder: Path) -> Iterator[_Step]:
    count = 0
    for record in read_records(folder / _STEPS):
        count += 1
        timestep, action, _ = items(Data.FromString(record))
        kind, reward, discount, observation = items(timestep)
        step_type = to_array(kind.datum, "type").item()
        seen = to_array(observation.datum, "observation")
        if step_type == _FIRST:
            yield _Step(seen)
        elif step_type in (_MIDDLE, _LAST):
            last = step_type == _LAST
            terminated = last and to_array(discount.datum, "discount").item() == 0
            taken, given = to_array(action.datum, "action"), to_array(reward.datum, "reward")
            yield _Step(seen, taken, given, last, terminated)
        else:
            raise ValueError(f"step type {step_type} is unknown")
    # A file cut between two chunks looks whole. Only the index beside it tells.
    if (folder / _OFFSETS).exists():
        offsets = map(Datum.FromString, read_records(folder / _OFFSETS))
        listed = sum(len(values) for datum in offsets for _, values in datum.values.ListFields())
        if count < listed:
            raise ValueError(f"it is cut short, at {count} of the {listed} steps in its index")


def _split(steps: Iterator[_Step]) -> Iterator[list[_Step]]:
    """Yield episodes. One ends at the next first step or with the file; a bare reset is none."""
    episode: list[_Step] = []
    for step in steps:
        if step.action is None:
            if len(episode) > 1:
                yield episode
            episode = []
        elif not episode or episode[-1].last:
            raise ValueError("an episode does not begin with a first step")
        episode.append(step)
    if len(episode) > 1:
        yield episode


def _episode(steps: list[_Step]) -> Episode:
    observations, actions, rewards, _, ends = zip(*steps, strict=True)
    return Episode(np.stack(observations), np.stack(actions[1:]), np.stack(rewards[1:]), ends[-1])
