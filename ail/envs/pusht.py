"""Push-T (Chi et al., 2023), in which a round pusher has to push a T onto a goal."""

import cmath
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ail.data.episode import Episode
from ail.envs.pusht_geometry import SIZE, coverage
from ail.envs.pusht_physics import TICK, TICKS, World
from ail.envs.pusht_picture import draw
from ail.errors import InputError
from ail.tasks import TASKS

SUCCESS = 0.95
"""The coverage of the goal above which the task is solved."""
_STATE, _OBSERVED = 5, 8


def make(name: str, /, render_mode: str | None = None, **others: Any) -> "PushT":
    """Return the task, which can always be drawn."""
    if others:
        raise InputError(f"{name} takes no env_kwargs. Leave out {', '.join(others)}.")
    return PushT(name)


def observe(states: np.ndarray) -> np.ndarray:
    """Return the observations of states, which are as the dataset and `gym-pusht` have them."""
    states = np.asarray(states, float)
    x, y, block_x, block_y, angle = np.moveaxis(states, -1, 0)
    turn = np.exp(1j * angle)
    relative = (x - block_x + 1j * (y - block_y)) / turn
    return np.stack(
        [x, y, block_x, block_y, turn.real, turn.imag, relative.real, relative.imag], -1
    )


def complete(episode: Episode) -> Episode:
    """Return a demonstration with its start, and if it holds states, as the task would show it."""
    seen, rewards = episode.observations, episode.rewards
    if seen.shape[1:] == (_STATE,):
        seen, rewards = observe(seen), None  # `gym-pusht` pays the coverage at every step
    if seen.shape[1:] != (_OBSERVED,):
        return episode
    states = np.c_[seen[:, :4], np.arctan2(seen[:, 5], seen[:, 4])].astype(float)
    if rewards is None:
        poses = states[1:, 2:].tolist()
        covered = [coverage(complex(x, y), cmath.rect(1, angle)) for x, y, angle in poses]
        rewards = np.diff(np.maximum.accumulate(np.clip([0, *covered], 0, SUCCESS))) / SUCCESS
        episode = dataclasses.replace(episode, last_reward=episode.last_reward and 0.0)
    return dataclasses.replace(
        episode, observations=seen, rewards=rewards, start={"state": states[0]}
    )


class PushT(gymnasium.Env[np.ndarray, np.ndarray]):
    """The rewards sum to the episode's highest coverage over `SUCCESS`, and to at most 1.

    pymunk carries contact forces from step to step and cannot store them, so `restore` plays the
    episode again.
    """

    keeps_key_order, positions, body = True, None, None
    dt = TICK * TICKS

    def __init__(self, name: str) -> None:
        self.name, self.own_limit = name, TASKS[name].time_limit
        self.time_limit = self.own_limit
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (_OBSERVED,), np.float64)
        self.action_space = gymnasium.spaces.Box(0, SIZE, (2,), np.float32)
        self.observation_parts, self.action_shape = {"": self.observation_space}, (2,)
        self._world: World
        self._best = self._ceiling = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode where `gym-pusht` would from the same seed."""
        super().reset(seed=seed)
        random = self.np_random
        places = [random.integers(*ends) for ends in ((50, 450), (100, 400)) for _ in "xy"]
        self._begin([*map(float, places), random.uniform(-math.pi, math.pi)], as_a_reset=True)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Steer the pusher towards a target, which is kept inside the picture."""
        x, y = np.asarray(action).tolist()
        if not (0 <= x <= SIZE and 0 <= y <= SIZE):  # NaN would take pymunk's process down
            x, y = np.clip(np.nan_to_num([x, y]), 0, SIZE).tolist()
        self._targets.append((x, y))
        world, reward = self._world, 0.0
        gain = world.advance(complex(x, y))
        self._ceiling += gain
        if gain and self._ceiling > self._best:
            self._ceiling = coverage(world.position, world.turn)
        if self._ceiling > self._best:
            best = min(self._ceiling, SUCCESS)
            reward, self._best = (best - self._best) / SUCCESS, best
        info = {"success": self._ceiling > SUCCESS}
        return self._observe(), reward, False, len(self._targets) >= self.time_limit, info

    def render(self) -> Any:
        """Return a picture from above."""
        world = self._world
        return draw(world.pusher, world.position, world.turn)

    def terminates_at(self, observation: np.ndarray) -> bool:
        """Never: an episode that ended on success would tell the agent where the goal is."""
        return False

    def set_stored_state(self, state: Mapping[str, np.ndarray]) -> bool:
        """Start an episode, at rest, in a demonstration's state. Return whether that fits."""
        start = np.asarray(state.get("state", ()), float)
        if fits := start.shape == (_STATE,) and bool(np.abs(start).max() < 10 * SIZE):
            self._begin(start.tolist(), as_a_reset=False)
        return fits

    def snapshot(self) -> dict[str, Any]:
        """Return, as JSON values, how the present episode came to where it is."""
        return {
            "start": list(self._start),
            "targets": list(map(list, self._targets)),
            "observation": self._observe().tolist(),
            "generator": self.np_random.bit_generator.state,
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Play an episode again, and return whether that led to the same observation."""
        self._begin(*snapshot["start"])
        self.np_random.bit_generator.state = snapshot["generator"]
        for target in snapshot["targets"]:
            self.step(target)
        return self._observe().tolist() == snapshot["observation"]

    def _begin(self, state: list[float], as_a_reset: bool) -> None:
        self._start, self._world = (state, as_a_reset), World(state, as_a_reset=as_a_reset)
        self._targets: list[tuple[float, float]] = []
        self._best, self._ceiling = 0.0, coverage(self._world.position, self._world.turn)
        """The coverage is at most this, and is this wherever it is above the best so far."""

    def _observe(self) -> np.ndarray:
        world = self._world
        return np.array((world.pusher, world.position, world.turn, world.relative)).view(float)
