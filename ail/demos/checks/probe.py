"""A task beside a sample of its demonstrations: where it starts, how it moves and when it ends."""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks import spread_of, tolerance_of
from ail.demos.checks.replayer import Steps, clipped, random_steps, replayer_of, usual_move
from ail.envs.protocol import Environment
from ail.envs.simulators import success_in
from ail.envs.wrappers import terminates
from ail.tasks import TASKS

_SAMPLE_VALUES = 1_000_000
_TRIAL_EPISODES, _LONGEST_TRIAL = 15, 1000


class Probe:
    """Tries `env`. Every distance is measured against a column's own, so units do not matter."""

    def __init__(self, env: Environment, episodes: Sequence[Episode]) -> None:
        self.env, self.task, self.terminates = env, TASKS.get(env.name), terminates(env)
        self.known = bool(self.task) or type(env.unwrapped).__module__.startswith("gymnasium.envs.")
        """Whether the simulator is ours or Gymnasium's, where nothing unobserved happens."""
        self.sample = episodes[:: 1 + sum(e.observations.size for e in episodes) // _SAMPLE_VALUES]
        actions = [e.actions for e in self.sample if e.actions is not None]
        taken = np.concatenate(actions).astype(float) if actions else None
        self.acted = bool(actions)
        self.own = random_steps(env, taken)
        seen = np.concatenate([e.observations[:-1] for e in self.sample], dtype=float)
        later = np.concatenate([e.observations[1:] for e in self.sample], dtype=float)
        paid = [np.zeros(len(e)) if e.rewards is None else e.rewards for e in self.sample]
        if taken is None:
            taken = self.own.actions.take(range(len(seen)), axis=0, mode="wrap")
        self.steps = Steps(seen, taken, np.concatenate(paid), later, np.zeros(len(seen), bool))
        """The sample's, with random actions if it has none."""
        self.times = np.concatenate([np.arange(len(episode)) for episode in self.sample])
        self.replayer = replayer_of(env, self.own)
        both = self.steps, self.own
        self.spread = np.maximum(*(spread_of(steps.successors) for steps in both))
        self.tolerance = np.maximum(*(tolerance_of(steps.successors) for steps in both))
        self.usual = np.maximum(*(usual_move(steps.moves) for steps in both))
        self._starts = np.zeros((0, *env.observation_space.shape))

    def starts(self, count: int = 32) -> np.ndarray:
        """Return the observations of so many resets."""
        if more := [self.env.reset(seed=seed)[0] for seed in range(len(self._starts), count)]:
            self._starts = np.concatenate([self._starts, more])
        return self._starts[:count]

    def reaches(self, played: np.ndarray, recorded: np.ndarray) -> np.ndarray:
        """Return which successors of a replay have the recorded state."""
        assert self.replayer
        near = np.abs(played - recorded) <= np.maximum(self.tolerance, self.replayer.noise)
        return np.asarray(near[..., : self.replayer.columns].all(axis=-1))

    def could_start(
        self, seen: np.ndarray, margin: float = 1, moves: float = 0.1, count: int = 32
    ) -> np.ndarray:
        """Return which lie in the range of `count` resets, plus `margin` of it and some `moves`."""
        low, high = self.starts(count).min(axis=0), self.starts(count).max(axis=0)
        extra = margin * (high - low) + moves * self.usual + 10 * self.tolerance
        inside = (low - extra <= seen) & (seen <= high + extra)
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
        _, successor, terminated = replayer.play(seen[-2], action := episode.actions[-1])
        if not self.reaches(successor, seen[-1]):
            return None
        if episode.last_reward is not None and not terminated:
            if episode.last_action is None:
                return None
            reward, _, terminated = replayer.play(seen[-1], action := episode.last_action)
            if np.isnan(reward):
                return None
        if terminated:
            return True
        return None if any(self.env.step(clipped(action, self.env))[2] for _ in range(2)) else False

    def terminates_in_play(self) -> bool | None:
        """Return True if random actions or a rough copy of the demonstrator end an episode.

        If none does, return False if one reached the goal, and otherwise None.
        """
        if self.terminates is not None or self.own.terminated.any():
            return self.terminates is not False
        env, replayer, reached = self.env, self.replayer, False
        lasts = [episode.observations[-1] for episode in self.sample[:50]]
        if replayer and any(replayer.play(last, self.own.actions[0])[2] for last in lasts):
            return True
        if not self.acted:
            return None
        seen, taken = self.steps.at(slice(10_000))[:2]
        mean, spread = seen.mean(axis=0), np.where(np.ptp(seen, axis=0), seen.std(axis=0), np.inf)
        seen = (seen - mean) / spread
        line = np.linalg.lstsq(seen, taken - taken.mean(axis=0))[0]
        for seed in range(_TRIAL_EPISODES):  # by a linear fit and by the nearest row, in turn
            observation = env.reset(seed=seed)[0]
            for _ in range(min(2 * max(map(len, self.sample)), _LONGEST_TRIAL)):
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
