"""One whole episode, which checks itself."""

import dataclasses
import functools
import hashlib

import numpy as np

from ail.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """T transitions in the task's own units: T + 1 observations, T actions, T rewards or None."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray | None
    terminated: bool
    """It ended in a fall, and not by a time limit or because the recording stopped."""

    def __post_init__(self) -> None:
        for name in ("observations", "actions", "rewards"):
            if (values := getattr(self, name)) is not None:
                _check_numbers(name, values)
        if len(self) == 0:
            raise InputError("it has no transitions")
        if len(self.observations) != len(self) + 1:
            raise InputError(
                f"{len(self)} actions need {len(self) + 1} observations, "
                f"but it has {len(self.observations)}"
            )
        if self.rewards is not None and self.rewards.shape != (len(self),):
            raise InputError(f"it has {len(self)} actions but rewards shaped {self.rewards.shape}")

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def total_reward(self) -> float | None:
        """The undiscounted return, where rewards were recorded."""
        return None if self.rewards is None else float(self.rewards.sum(dtype=np.float64))

    @functools.cached_property
    def digest(self) -> str:
        """A SHA-256 of what training sees of the episode, whatever file it came from."""
        sha = hashlib.sha256(bytes([bool(self.terminated)]))
        for values in (self.observations, self.actions):
            sha.update(np.array(values.shape, "<i8").tobytes())
            sha.update(values.astype("<f4").tobytes())
        return sha.hexdigest()


def _check_numbers(name: str, values: np.ndarray) -> None:
    if values.dtype.kind not in "fiub" or values.ndim == 0:
        raise InputError(f"its {name} are not an array of numbers (type {values.dtype})")
    # Training is in float32, where anything larger is infinite. NaN fails the comparison too.
    usable = np.abs(values) <= np.finfo(np.float32).max
    if not usable.all():
        step = np.argwhere(~usable)[0, 0]
        raise InputError(f"its {name} hold NaN or infinite values, first at step {step}")
