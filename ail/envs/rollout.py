"""Play whole episodes side by side."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.data.units import narrowed
from ail.envs.batch import make_simulators
from ail.envs.simulators import Simulators, check_finite, success_in

_SIDE_BY_SIDE = 50  # bounds the simulators held in memory


@dataclasses.dataclass
class RollOut:
    """One episode as it was played."""

    observations: list[np.ndarray]
    actions: list[np.ndarray] = dataclasses.field(default_factory=list)
    rewards: list[float] = dataclasses.field(default_factory=list)
    fell: bool = False
    succeeded: bool | None = None
    """Whether any step reached the goal, where the environment has one."""
    succeeded_at_end: bool | None = None
    """Whether the last step was at the goal. One that does not say so is not."""

    def add(
        self, action: np.ndarray, observation: np.ndarray, reward: float, info: dict[str, Any]
    ) -> None:
        """Take in a step."""
        self.actions.append(action)
        self.observations.append(observation)
        self.rewards.append(reward)
        if (success := success_in(info)) is not None or self.succeeded is not None:
            self.succeeded, self.succeeded_at_end = bool(self.succeeded or success), bool(success)

    @property
    def total_reward(self) -> float:
        """The undiscounted return."""
        return float(sum(self.rewards))

    def to_episode(self) -> Episode:
        """Return the roll-out as a demonstration, in float32 like the study's if it can be."""
        columns = (self.observations, self.actions, self.rewards)
        observations, actions, rewards = (narrowed(np.array(column)) for column in columns)
        return Episode(observations, actions, rewards, self.fell)


def roll_out(
    make_env: Callable[[], Any],
    act: Callable[[np.ndarray], np.ndarray],
    seeds: Sequence[int],
    begin: Callable[[], None] = lambda: None,
) -> Iterator[RollOut]:
    """Yield one episode from each seed, played to its end, so short ones are not favoured.

    `act` maps a batch of observations to actions. The batch keeps its size as episodes end,
    and `begin` is called before each new one.
    """
    if not len(seeds):
        return
    count = min(len(seeds), _SIDE_BY_SIDE)
    with contextlib.closing(make_simulators(make_env, count)) as simulators:
        for first in range(0, len(seeds), count):
            begin()
            yield from _play(simulators, act, seeds[first : first + count])


def _play(
    simulators: Simulators, act: Callable[[np.ndarray], np.ndarray], seeds: Sequence[int]
) -> list[RollOut]:
    playing = np.arange(len(seeds))
    observations = simulators.reset(playing, seeds)
    check_finite(observations, 0)
    runs = [RollOut([start]) for start in observations.copy()]
    reached, latest = np.full((2, len(seeds)), np.nan)
    while len(playing):
        actions = act(observations)[playing]
        outcome = simulators.step(playing, actions)
        check_finite(outcome.observation, outcome.reward)
        observations[playing] = outcome.observation
        if outcome.success is not None:
            reached[playing] = np.fmax(reached[playing], outcome.success)
            latest[playing] = outcome.success
        rows = playing.tolist(), actions, outcome.observation, outcome.reward.tolist()
        for number, action, observation, reward in zip(*rows, strict=True):
            runs[number].actions.append(action)
            runs[number].observations.append(observation)
            runs[number].rewards.append(reward)
        for number in playing[outcome.terminated]:
            runs[number].fell = True
        playing = playing[~outcome.ended]
    for run, ever, last in zip(runs, reached, latest, strict=True):
        if not np.isnan(ever):
            run.succeeded, run.succeeded_at_end = bool(ever), bool(last == 1)
    return runs
