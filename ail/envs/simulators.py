"""Several copies of an environment behind one interface, for training and for roll-outs."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ail.envs.protocol import Environment
from ail.errors import Divergence, InputError


class NotFinite(Divergence, InputError):
    """An environment gave NaN or infinity. That ends a run, and is bad input anywhere else."""


def check_finite(observation: np.ndarray, reward: Any) -> None:
    """Blame the environment for what it gave, before the agent's numbers show it."""
    for name, values in (("an observation", observation), ("a reward", reward)):
        if not np.isfinite(values).all():
            raise NotFinite(f"the environment gave {name} that is not finite. Mend it there.")


class Outcome(NamedTuple):
    """What a step came to, with a row for each simulator that took it."""

    observation: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray | None = None
    """1 or 0 where the environment says whether it has reached its goal, and otherwise NaN."""

    @property
    def ended(self) -> np.ndarray:
        """Whose episodes are over."""
        return self.terminated | self.truncated


class Simulators(Protocol):
    """`which` holds the numbers of some of them, in rising order."""

    def reset(self, which: np.ndarray, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Start episodes, from `seeds` or from where each one's generator stands."""

    def step(self, which: np.ndarray, actions: np.ndarray) -> Outcome:
        """Apply an action to each."""

    def snapshot(self, number: int) -> dict[str, Any]:
        """Return what that environment's own `snapshot` would."""

    def restore(self, number: int, snapshot: dict[str, Any]) -> bool:
        """Return one to a `snapshot`, and return whether that succeeded."""

    def close(self) -> None:
        """Free them all."""


class OneByOne:
    """Any environments, stepped in turn."""

    def __init__(self, envs: Sequence[Environment]) -> None:
        self._envs = envs

    def reset(self, which: np.ndarray, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Start episodes, and return their first observations."""
        pairs = zip(which, [None] * len(which) if seeds is None else seeds, strict=True)
        return np.array([self._envs[i].reset(seed=seed)[0] for i, seed in pairs], float)

    def step(self, which: np.ndarray, actions: np.ndarray) -> Outcome:
        """Apply an action to each."""
        steps = [self._envs[i].step(action) for i, action in zip(which, actions, strict=True)]
        return outcome_of(steps)

    def snapshot(self, number: int) -> dict[str, Any]:
        """Return one environment's state."""
        return self._envs[number].snapshot()

    def restore(self, number: int, snapshot: dict[str, Any]) -> bool:
        """Return one to a `snapshot`, and return whether that succeeded."""
        return self._envs[number].restore(snapshot)

    def close(self) -> None:
        """Free them all."""
        for env in self._envs:
            env.close()


def outcome_of(steps: Sequence[tuple[Any, ...]]) -> Outcome:
    """Join what Gymnasium's `step` has returned for each environment."""
    observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    return Outcome(
        np.array(observations, float),
        np.array(rewards, np.float64),
        np.array(terminated, bool),
        np.array(truncated, bool),
        np.array([success_in(info) for info in infos], float),
    )


def success_in(info: dict[str, Any]) -> bool | None:
    """Return whether a step's `info` says that the goal is reached, or None if it does not say."""
    success = info.get("success", info.get("is_success"))
    return None if success is None else bool(success)
