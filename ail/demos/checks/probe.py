"""What an environment shows of itself when it is tried: where it starts, moves and ends."""

import functools
from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.replayer import (
    TOLERANCE,
    Replayer,
    Transition,
    clipped,
    random_steps,
    replayer_of,
)
from ail.envs.protocol import Environment
from ail.envs.simulators import success_in
from ail.envs.wrappers import terminates
from ail.tasks import TASKS

_SAMPLE_VALUES = 500_000
_TRIAL_EPISODES, _LONGEST_TRIAL = 15, 1000


class Probe:
    """Tries `env` as questions come up, and each thing once."""

    def __init__(self, env: Environment) -> None:
        self.env, self.task, self.terminates = env, TASKS.get(env.name), terminates(env)
        self._starts = np.zeros((0, *env.observation_space.shape))

    @functools.cached_property
    def replayer(self) -> Replayer | None:
        """What plays a recorded step again, if anything does."""
        return replayer_of(self.env)

    @functools.cached_property
    def steps(self) -> list[Transition]:
        """Some steps of a random policy."""
        return random_steps(self.env, 300)

    @functools.cached_property
    def moves(self) -> np.ndarray:
        """How each column moved in each of those."""
        return np.array([step.successor - step.observation for step in self.steps])

    def starts(self, count: int = 32) -> np.ndarray:
        """Return the observations of so many resets."""
        if more := [self.env.reset(seed=seed)[0] for seed in range(len(self._starts), count)]:
            self._starts = np.concatenate([self._starts, more])
        return self._starts[:count]

    def could_start(
        self, observations: np.ndarray, slack: np.ndarray, margin: float = 1, count: int = 32
    ) -> np.ndarray:
        """Return which lie in the range of `count` resets, plus `margin` of it and `slack`."""
        starts = self.starts(count)
        extra = margin * np.ptp(starts, axis=0) + slack + 10 * TOLERANCE
        inside = (starts.min(0) - extra <= observations) & (observations <= starts.max(0) + extra)
        return np.asarray(inside[..., : self.task and self.task.start_columns].all(axis=-1))

    def ending(self, episode: Episode) -> bool | None:
        """Return True if an episode's last step terminates, and False if it clearly goes on.

        A file that lacks its final observations shows a termination early, so near one it is None.
        """
        replayer, seen = self.replayer, episode.observations
        if episode.last_reward is None and self.env.terminates_at(seen[-1]):
            return True
        shuffled = episode.flaw and len(episode) == 1  # of which there can be a million
        if not replayer or episode.actions is None or shuffled:
            return None
        last = replayer.play(seen[-2], episode.actions[-1])
        if not replayer.reaches(last, seen[-1]):
            return None
        if episode.last_reward is not None and not last.terminated:
            if episode.last_action is None or not replayer.gives_state(seen[-1]):
                return None
            last = replayer.play(seen[-1], episode.last_action)
        if last.terminated:
            return True
        action = clipped(last.action, self.env)
        return None if any(self.env.step(action)[2] for _ in range(2)) else False

    def terminates_in_play(self, episodes: Sequence[Episode]) -> bool | None:
        """Return True if random actions or a rough copy of the demonstrator end an episode.

        If none does, return False if one reached the goal, and otherwise None.
        """
        if self.terminates is not None or any(step.terminated for step in self.steps):
            return self.terminates is not False
        env, sample, reached = self.env, some(episodes, 50), False
        if self.replayer and any(
            self.replayer.play(e.observations[-1], self.steps[0].action).terminated for e in sample
        ):
            return True
        if sample[0].actions is None:
            return None
        seen = np.concatenate([e.observations[:-1] for e in sample], dtype=float)
        taken = np.concatenate([e.actions for e in sample if e.actions is not None], dtype=float)
        mean, spread = seen.mean(axis=0), np.where(np.ptp(seen, axis=0), seen.std(axis=0), np.inf)
        seen = (seen - mean) / spread
        line = np.linalg.lstsq(seen, taken - taken.mean(axis=0))[0]
        for seed in range(_TRIAL_EPISODES):  # by a linear fit and by the nearest row, in turn
            observation = env.reset(seed=seed)[0]
            for _ in range(min(2 * max(map(len, sample)), _LONGEST_TRIAL)):
                now = (observation - mean) / spread
                nearest = taken[np.square(seen - now).sum(axis=1).argmin()] if seed % 2 else None
                action = now @ line + taken.mean(axis=0) if nearest is None else nearest
                observation, _, terminated, truncated, info = env.step(clipped(action, env))
                if terminated:
                    return True
                reached |= bool(success_in(info))
                if truncated:
                    break
        return False if reached else None


def some(episodes: Sequence[Episode], count: int) -> Sequence[Episode]:
    """Return at most `count` evenly spread episodes."""
    return episodes[:: -(-len(episodes) // count)]


def sample_rows(episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spread observations, flat, and how far each column then moved."""
    stride = 1 + sum(episode.observations.size for episode in episodes) // _SAMPLE_VALUES
    before, after, offset = [], [], 0
    for episode in episodes:
        before.append(episode.observations[offset:-1:stride])
        after.append(episode.observations[offset + 1 :: stride])
        offset = (offset - len(episode)) % stride
    rows, successors = (np.concatenate(parts, dtype=float) for parts in (before, after))
    return rows.reshape(len(rows), -1), np.abs(successors - rows).reshape(len(rows), -1)
