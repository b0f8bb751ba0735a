"""Play whole episodes side by side."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode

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

    def add(
        self, action: np.ndarray, observation: np.ndarray, reward: float, info: dict[str, Any]
    ) -> None:
        """Take in a step."""
        self.actions.append(action)
        self.observations.append(observation)
        self.rewards.append(reward)
        if (success := info.get("success", info.get("is_success"))) is not None:
            self.succeeded = bool(self.succeeded or success)

    @property
    def total_reward(self) -> float:
        """The undiscounted return."""
        return float(sum(self.rewards))

    def to_episode(self) -> Episode:
        """Return the roll-out as a demonstration, in float32 like the study's."""
        columns = (self.observations, self.actions, self.rewards)
        observations, actions, rewards = (np.array(column, np.float32) for column in columns)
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
    with contextlib.ExitStack() as stack:
        envs = [stack.enter_context(make_env()) for _ in seeds[:_SIDE_BY_SIDE]]
        for first in range(0, len(seeds), _SIDE_BY_SIDE):
            group = seeds[first : first + _SIDE_BY_SIDE]
            begin()
            yield from _play(envs[: len(group)], act, group)


def _play(
    envs: Sequence[Any], act: Callable[[np.ndarray], np.ndarray], seeds: Sequence[int]
) -> list[RollOut]:
    starts = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
    observations = np.array(starts, np.float32)
    runs = [RollOut([start.copy()]) for start in observations]
    playing = list(range(len(envs)))
    while playing:
        actions = act(observations)
        for i in list(playing):
            observations[i], reward, terminated, truncated, info = envs[i].step(actions[i])
            runs[i].add(actions[i], observations[i].copy(), reward, info)
            if terminated or truncated:
                runs[i].fell = bool(terminated)
                playing.remove(i)
    return runs
