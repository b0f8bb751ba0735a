"""Between Gymnasium's interface and `dm_env`, which Acme uses, in both directions."""

from collections.abc import Iterable, Mapping
from typing import Any

import dm_env
import gymnasium
import numpy as np
from dm_env import specs

from ail.data.action_range import range_of


class ToDm(dm_env.Environment):  # type: ignore[misc]
    """A flat Gymnasium environment, whose episodes start from `seeds` while those last."""

    def __init__(self, env: Any, seeds: Iterable[int | None]) -> None:
        self.env, self.seeds, self._ended = env, iter(seeds), True
        self.info: dict[str, Any] = {}
        """The latest step's."""

    def reset(self) -> dm_env.TimeStep:
        """Start an episode."""
        observation, self.info = self.env.reset(seed=next(self.seeds, None))
        self._ended = False
        return dm_env.restart(observation.astype(np.float32))

    def step(self, action: np.ndarray) -> dm_env.TimeStep:
        """Apply `action`. The discount is 0 on termination, and 1 on truncation."""
        if self._ended:
            return self.reset()
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        self._ended = terminated or truncated
        kind = (
            dm_env.termination
            if terminated
            else dm_env.truncation
            if truncated
            else dm_env.transition
        )
        return kind(np.float64(reward), observation.astype(np.float32))

    def observation_spec(self) -> specs.Array:
        """Return the observations' shape and type."""
        return specs.Array(self.env.observation_space.shape, np.float32, "observation")

    def action_spec(self) -> specs.BoundedArray:
        """Return the actions' shape, type and bounds."""
        space = self.env.action_space
        low, high, discrete = range_of(space)
        if not discrete:
            return specs.BoundedArray(space.shape, np.float32, low, high, "action")
        if not space.shape and not low.any():
            return specs.DiscreteArray(int(space.n), np.int64, "action")
        low, high = low.reshape(space.shape), high.reshape(space.shape)
        return specs.BoundedArray(space.shape, np.int64, low, high, "action")

    def close(self) -> None:
        """Free the simulator."""
        self.env.close()


class FromDm(gymnasium.Env[Any, Any]):
    """A `dm_env` environment. That interface has no seeds, so only our own take them."""

    def __init__(self, env: Any) -> None:
        self.inner = env
        self.observation_space = _space(env.observation_spec())
        self.action_space = _action_space(env.action_spec())

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        if seed is not None and isinstance(self.inner, ToDm):
            self.inner.seeds = iter([seed])
        return _nested(self.inner.reset().observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Apply `action`. A last step is a termination if its discount is 0."""
        now = self.inner.step(action)
        terminated = bool(now.last() and now.discount == 0)
        return (
            _nested(now.observation),
            now.reward or 0.0,
            terminated,
            now.last() and not terminated,
            {},
        )

    def close(self) -> None:
        """Free the simulator."""
        self.inner.close()


def _nested(observation: Any) -> Any:
    listed = isinstance(observation, list) and any(map(np.ndim, observation))
    return tuple(observation) if listed else observation


def _action_space(spec: Any) -> gymnasium.Space[Any]:
    """Bounded integers are choices."""
    space = _space(spec)
    if not isinstance(space, gymnasium.spaces.Box) or spec.dtype.kind not in "iu":
        return space
    counts = space.high.astype(np.int64) - space.low + 1
    if not space.shape:
        return gymnasium.spaces.Discrete(int(counts), start=int(space.low))
    return gymnasium.spaces.MultiDiscrete(counts, spec.dtype, start=space.low)


def _space(spec: Any) -> gymnasium.Space[Any]:
    if isinstance(spec, Mapping):
        return gymnasium.spaces.Dict({name: _space(part) for name, part in spec.items()})
    if isinstance(spec, list | tuple):
        return gymnasium.spaces.Tuple(map(_space, spec))
    if isinstance(spec, specs.DiscreteArray):
        return gymnasium.spaces.Discrete(spec.num_values)
    if isinstance(spec, specs.BoundedArray):
        low, high = (np.broadcast_to(bound, spec.shape) for bound in (spec.minimum, spec.maximum))
        return gymnasium.spaces.Box(low, high, spec.shape, spec.dtype)
    if spec.dtype == np.uint8:
        return gymnasium.spaces.Box(0, 255, spec.shape, np.uint8)
    return gymnasium.spaces.Box(-np.inf, np.inf, spec.shape, np.float64)
