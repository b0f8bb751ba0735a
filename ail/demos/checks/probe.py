"""What an environment shows of itself when it is tried: where it starts, and how it moves."""

import functools
from typing import NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.placing import TOLERANCE, Placer, Step, is_known, placer_of, random_steps
from ail.envs.names import ADROIT
from ail.envs.protocol import Environment

_HAND_JOINTS = 24


class Box(NamedTuple):
    """A range for each column."""

    low: np.ndarray
    high: np.ndarray

    def holds(self, observations: np.ndarray) -> np.ndarray:
        """Return which observations lie inside."""
        return np.asarray(((self.low <= observations) & (observations <= self.high)).all(axis=-1))


class Probe:
    """Tries `env` as questions come up, and each thing once."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self._starts: list[np.ndarray] = []

    @functools.cached_property
    def placer(self) -> Placer | None:
        """What puts the environment in a recorded state, if anything does."""
        return placer_of(self.env)

    @functools.cached_property
    def steps(self) -> list[Step]:
        """Some steps of a random policy."""
        return random_steps(self.env, 300)

    @functools.cached_property
    def moves(self) -> np.ndarray:
        """How far each column moved in each of those."""
        return np.abs([step.successor - step.observation for step in self.steps])

    @functools.cached_property
    def steady(self) -> np.ndarray:
        """The columns that keep moving as they did whatever the action, as positions do."""
        moves = np.array([step.successor - step.observation for step in self.steps])
        moves -= moves.mean(axis=0)
        return np.asarray((moves[1:] * moves[:-1]).mean(axis=0) > 0.5 * moves.var(axis=0))

    def starts(self, count: int = 32) -> np.ndarray:
        """Return the observations of so many resets."""
        for seed in range(len(self._starts), count):
            self._starts.append(self.env.reset(seed=seed)[0])
        return np.array(self._starts[:count])

    def start_box(self, margin: float, slack: np.ndarray, count: int = 32) -> Box:
        """Return the range of `count` resets, wider by `margin` times itself and by `slack`."""
        starts = self.starts(count)
        extra = margin * np.ptp(starts, axis=0) + slack + 10 * TOLERANCE
        if self.env.task and self.env.task.contact_columns:  # which have a check of their own
            extra[-self.env.task.contact_columns :] = np.inf
        if self.env.name in ADROIT:  # people were given objects in a wider range of places
            extra[_HAND_JOINTS:] = np.inf
        return Box(starts.min(axis=0) - extra, starts.max(axis=0) + extra)

    def terminates(self, episode: Episode) -> bool | None:
        """Whether an episode's last step terminates it, or None if the task cannot tell."""
        if episode.last_reward is None:
            said = self.env.terminates_at(episode.observations[-1])
            if said is not None:
                return bool(said)
        if not (last := self._replay_last(episode)):
            return None
        if last.terminated:
            return True
        return False if is_known(self.env) else None

    def goes_on(self, episode: Episode) -> bool:
        """Whether an episode is clearly under way at its end, and not within a step of it."""
        last = self._replay_last(episode)
        if not last or last.terminated:
            return False
        action = np.clip(last.action, self.env.action_space.low, self.env.action_space.high)
        return not any(self.env.step(action)[2] for _ in range(2))

    def _replay_last(self, episode: Episode) -> Step | None:
        """Play an episode's last step, if the last one whose successor is known replays."""
        placer, seen = self.placer, episode.observations
        if not placer or episode.actions is None:
            return None
        if episode.flaw and len(episode) == 1:  # shuffled rows, of which there can be a million
            return None
        played = placer.play(seen[-2], episode.actions[-1])
        if not placer.error(played, seen[-1]).max() <= TOLERANCE:
            return None
        if episode.last_reward is None:
            return played
        if episode.last_action is None or not placer.can_place(seen[-1]):
            return None
        # In some files the last row is already the final observation.
        return played if played.terminated else placer.play(seen[-1], episode.last_action)
