"""Step several environments together, each starting a new episode as soon as one ends."""

import copy
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ail.data.step import Step
from ail.envs.adapter import Adapter
from ail.envs.adroit import Hand
from ail.envs.adroit_batch import AdroitBatch
from ail.envs.locomotion import Locomotion
from ail.envs.locomotion_batch import LocomotionBatch
from ail.envs.simulators import NotFinite, OneByOne, Simulators, check_finite
from ail.machine.host import threads

log = logging.getLogger(__name__)

_ENVS_A_THREAD = 2  # at least, so that waking a thread is cheap beside its work


def make_simulators(make_env: Callable[[], Any], count: int, spare: int = 0) -> Simulators:
    """Return `count` copies in the form that steps fastest, leaving `spare` cores to others."""
    first, busy = make_env(), max(1, min(threads() - spare, count // _ENVS_A_THREAD))
    if type(first) is Locomotion:
        return LocomotionBatch(first, count, busy)
    if type(first) is Adapter and type(first.env) is Hand:
        return AdroitBatch(first, count, busy)
    return OneByOne([first, *(make_env() for _ in range(count - 1))])


class EnvBatch:
    """An environment for each seed."""

    def __init__(self, make_env: Callable[[], Any], seeds: Sequence[int], spare: int = 0) -> None:
        self._simulators = make_simulators(make_env, len(seeds), spare)
        self._numbers = np.arange(len(seeds))
        self._observations = self._simulators.reset(self._numbers, seeds)
        self._lengths = np.zeros(len(seeds), int)
        self._ended: list[list[int]] = [[] for _ in seeds]
        """The lengths of each environment's episodes that have yet to be reported."""
        self._faults = np.full(len(seeds), "", object)
        self._set_aside_faults(self._observations, np.zeros(len(seeds)))

    def part(self, rows: slice) -> "EnvBatch":
        """Return a view of some of the environments, such as those of a population's member."""
        part = copy.copy(self)
        part._numbers, part._observations = self._numbers[rows], self._observations[rows]
        part._lengths, part._ended = self._lengths[rows], self._ended[rows]
        return part

    @property
    def observations(self) -> np.ndarray:
        """What each environment's next action should be chosen from."""
        return self._observations.copy()

    def step(self, actions: np.ndarray, taken: np.ndarray) -> Step:
        """Step the environments that are marked in `taken`."""
        size = len(taken)
        flags = np.zeros(size, bool), np.zeros(size, bool), taken
        step = Step(
            self.observations, actions, np.zeros(size, np.float32), self.observations, *flags
        )
        rows = slice(None) if taken.all() else np.flatnonzero(taken)
        if len(which := self._numbers[rows]):
            outcome = self._simulators.step(which, actions[rows])
            step.next_observation[rows], step.reward[rows] = outcome.observation, outcome.reward
            step.fell[rows], step.ended[rows] = outcome.terminated, outcome.ended
            self._set_aside_faults(step.next_observation, step.reward)
            self._observations[:] = step.next_observation
            self._lengths += taken
        if len(ended := step.ended.nonzero()[0]):
            self._observations[ended] = self._simulators.reset(self._numbers[ended])
            for row in ended:
                self._ended[row].append(int(self._lengths[row]))
            self._lengths[ended] = 0
            self._set_aside_faults(self._observations, step.reward)
        return step

    @property
    def spoilt(self) -> np.ndarray:
        """Which environments have given NaN or infinity."""
        return self._faults[self._numbers] != ""

    def check(self) -> None:
        """Raise `NotFinite` if any of these environments has given NaN or infinity."""
        if self.spoilt.any():
            raise NotFinite(self._faults[self._numbers].max())

    def _set_aside_faults(self, observations: np.ndarray, rewards: np.ndarray) -> None:
        """Put zeros for what is not finite, so that `check` ends that run alone, with the cause."""
        if np.isfinite(observations).all() and np.isfinite(rewards).all():
            return
        for row, number in enumerate(self._numbers.tolist()):
            try:
                check_finite(observations[row], rewards[row])
            except NotFinite as fault:
                self._faults[number], observations[row], rewards[row] = str(fault), 0, 0

    def pop_episode_lengths(self) -> list[int]:
        """Return the lengths of the episodes that ended since the last call."""
        lengths = [length for ended in self._ended for length in ended]
        for ended in self._ended:
            ended.clear()
        return lengths

    def snapshot(self) -> dict[str, Any]:
        """Return the batch's whole state as JSON values."""
        return {
            "envs": [self._simulators.snapshot(number) for number in self._numbers.tolist()],
            "observations": self._observations.tolist(),
            "lengths": self._lengths.tolist(),
            "ended": [length for ended in self._ended for length in ended],
        }

    def restore(self, snapshot: dict[str, Any]) -> np.ndarray:
        """Return to a `snapshot`. Return which episodes could not be, and were cut short."""
        self._observations[:], self._lengths[:] = snapshot["observations"], snapshot["lengths"]
        self.pop_episode_lengths()
        self._ended[0] += snapshot["ended"]
        pairs = zip(self._numbers.tolist(), snapshot["envs"], strict=True)
        lost = np.array([not self._simulators.restore(*pair) for pair in pairs])
        cut = lost & (self._lengths > 0)
        if lost.any():
            log.warning(
                "the environment does not repeat itself from a seed, so the episodes in "
                "progress start afresh. All that was learnt and stored is kept."
            )
            self._observations[lost] = self._simulators.reset(self._numbers[lost])
            self._lengths[lost] = 0
        return cut
