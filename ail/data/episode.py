"""One whole episode, which checks itself."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ail.errors import InputError, UnsoundError


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """T transitions in the task's own units: T + 1 observations, T actions and T rewards."""

    observations: np.ndarray
    actions: np.ndarray | None
    rewards: np.ndarray | None = None
    terminated: bool = False
    """The task ended it, and neither a time limit nor the end of the recording."""
    last_reward: float | None = None
    """Of one more step, whose successor was not recorded; 0 where no reward was either."""
    last_action: np.ndarray | None = None
    """Of that step. It is kept only to be written again."""
    start: Mapping[str, np.ndarray] | None = None
    """The simulator's state at the first observation, where the file holds it."""
    states: Mapping[str, np.ndarray] | None = None
    """Its state before each step, where the file holds those too."""
    flaw: str | None = None
    """Why its return is not that of an episode of the task, in words that follow "episodes"."""

    def __post_init__(self) -> None:
        for name in ("observations", "actions", "rewards"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(values))
                _check_numbers(name, getattr(self, name))
        if len(self.observations) < 2:
            raise InputError("it has no transitions")
        if self.actions is not None and len(self.actions) != len(self):
            raise InputError(
                f"{len(self.actions)} actions need {len(self.actions) + 1} observations, "
                f"but it has {len(self.observations)}"
            )
        if self.rewards is not None and self.rewards.shape != (len(self),):
            raise InputError(f"it has {len(self)} steps but rewards shaped {self.rewards.shape}")

    def __len__(self) -> int:
        return len(self.observations) - 1

    @property
    def total_reward(self) -> float | None:
        """The undiscounted return, where rewards were recorded."""
        if self.rewards is None:
            return None
        return float(self.rewards.sum(dtype=np.float64)) + (self.last_reward or 0)

    @property
    def played(self) -> int:
        """How many steps were taken, with any whose successor was not recorded."""
        return len(self) + (self.last_reward is not None)

    def with_last_step(self) -> dict[str, np.ndarray]:
        """Return the actions and rewards that it has, with those of a step without a successor."""
        columns = {}
        for name, last in (("actions", self.last_action), ("rewards", self.last_reward)):
            if (values := getattr(self, name)) is None:
                continue
            if self.last_reward is not None:
                row = np.zeros_like(values[0]) if last is None else np.asarray(last, values.dtype)
                values = np.concatenate([values, row.reshape(values[:1].shape)])
            columns[name] = values
        return columns

    def part(self, start: int, stop: int) -> "Episode":
        """Return the observations from `start` to `stop`, both included, and the steps between.

        Where that ends early, the step from `stop` is kept as one without a successor.
        """
        actions, rewards = self.actions, self.rewards
        changes: dict[str, Any] = {
            "observations": self.observations[start : stop + 1],
            "actions": None if actions is None else actions[start:stop],
            "rewards": None if rewards is None else rewards[start:stop],
        }
        if start:
            changes["start"] = None
            if self.states:
                changes["states"] = {name: rows[start:] for name, rows in self.states.items()}
                changes["start"] = {name: rows[start] for name, rows in self.states.items()}
        if stop < len(self):
            changes["terminated"] = False
            changes["last_reward"] = 0.0 if rewards is None else float(rewards[stop])
            changes["last_action"] = None if actions is None else actions[stop]
        return dataclasses.replace(self, **changes)

    @functools.cached_property
    def digest(self) -> str:
        """A SHA-256 of what training sees of the episode, whatever file it came from."""
        sha = hashlib.sha256(bytes([bool(self.terminated)]))
        for values in (self.observations, self.actions):
            if values is not None:
                sha.update(np.array(values.shape, "<i8").tobytes())
                sha.update(values.astype("<f4").tobytes())
        return sha.hexdigest()


def _check_numbers(name: str, values: np.ndarray) -> None:
    if values.dtype.kind not in "fiub" or values.ndim == 0:
        raise InputError(f"its {name} are not an array of numbers (type {values.dtype})")
    # Training is in float32, where anything larger is infinite. NaN fails the comparison too.
    usable = np.abs(values) <= np.float64(np.finfo(np.float32).max)
    if not usable.all():
        step = np.argwhere(~usable)[0, 0]
        raise UnsoundError(f"its {name} hold NaN or infinite values, first at step {step}")
