"""Step several environments together, each starting a new episode as soon as one ends."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ail.data.step import Step
from ail.envs.protocol import conforming

log = logging.getLogger(__name__)

_ENVS_A_THREAD = 16  # at least, so that waking a thread is cheap beside its work


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class EnvBatch:
    """Gymnasium environments that also have `snapshot` and `restore`, one for each seed.

    A large batch of our own tasks is shared among the cores, as MuJoCo steps outside Python's lock.
    They are independent, so the number of threads changes no result.
    """

    def __init__(self, make_env: Callable[[], Any], seeds: Sequence[int]) -> None:
        self._envs = [conforming(make_env()) for _ in seeds]
        starts = [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        self.observations = np.array(starts, np.float32)
        """What each environment's next action should be chosen from."""
        self._lengths = [0] * len(seeds)
        self._ended: list[int] = []
        cores = _cores() if self._envs[0].task else 1
        self._threads = max(1, min(cores, len(seeds) // _ENVS_A_THREAD))
        self._map = ThreadPoolExecutor(self._threads).map if self._threads > 1 else map

    def step(self, actions: np.ndarray, count: int) -> Step:
        """Step the first `count` environments. The others' rows are marked as not taken."""
        size = len(self._envs)
        step = Step(
            observation=self.observations,
            action=actions,
            reward=np.zeros(size, np.float32),
            next_observation=self.observations.copy(),
            fell=np.zeros(size, bool),
            ended=np.zeros(size, bool),
            taken=np.arange(size) < count,
        )

        def step_share(thread: int) -> None:
            for i in range(thread, count, self._threads):
                observation, reward, terminated, truncated, _ = self._envs[i].step(actions[i])
                step.next_observation[i], step.reward[i] = observation, reward
                step.fell[i], step.ended[i] = terminated, terminated or truncated
                self._lengths[i] += 1

        list(self._map(step_share, range(self._threads)))
        self.observations = step.next_observation.copy()
        for i in np.flatnonzero(step.ended).tolist():
            self.observations[i] = self._envs[i].reset()[0]
            self._ended.append(self._lengths[i])
            self._lengths[i] = 0
        return step

    def pop_episode_lengths(self) -> list[int]:
        """Return the lengths of the episodes that ended since the last call."""
        lengths, self._ended = self._ended, []
        return lengths

    def snapshot(self) -> dict[str, Any]:
        """Return the batch's whole state as JSON values."""
        return {
            "envs": [env.snapshot() for env in self._envs],
            "observations": self.observations.tolist(),
            "lengths": list(self._lengths),
            "ended": list(self._ended),
        }

    def restore(self, snapshot: dict[str, Any]) -> np.ndarray:
        """Return to a `snapshot`. Return which episodes could not be, and were cut short."""
        self.observations = np.array(snapshot["observations"], np.float32)
        self._lengths, self._ended = list(snapshot["lengths"]), list(snapshot["ended"])
        cut = np.zeros(len(self._envs), bool)
        for i, (env, saved) in enumerate(zip(self._envs, snapshot["envs"], strict=True)):
            if not env.restore(saved):
                log.warning(
                    "the environment does not repeat itself from a seed, so the episodes in "
                    "progress start afresh. All that was learnt and stored is kept."
                )
                cut[i], self._lengths[i] = self._lengths[i] > 0, 0
                self.observations[i] = env.reset()[0]
        return cut
