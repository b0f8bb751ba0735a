"""Any Gymnasium environment, made to look like one of our tasks."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from ail.data.flatten import flatten
from ail.envs.bodies import Body
from ail.envs.seeding import Generators
from ail.envs.spaces import DISCRETE, action_vector, in_sorted_order, observation_parts
from ail.envs.wrappers import acting_space
from ail.errors import InputError
from ail.tasks import TASKS


class EpisodeLog:
    """How an episode came to where it is: its seed, from a series, and its actions."""

    def __init__(self) -> None:
        self._seeds, self._seed = np.random.default_rng(), 0
        self.actions: list[list[float]] = []
        self.latest = np.zeros(0)
        """The observation."""

    def begin(self, seed: int | None) -> int:
        """Start an episode, and return `seed` or the next in the series that the last one began."""
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._seed = int(self._seeds.integers(2**31)) if seed is None else seed
        self.actions = []
        return self._seed

    def snapshot(self) -> dict[str, Any]:
        """Return it all as JSON values."""
        return {
            "seed": self._seed,
            "actions": list(self.actions),
            "observation": self.latest.tolist(),
            "generator": self._seeds.bit_generator.state,
        }

    def replay(self, snapshot: dict[str, Any], ends: Callable[[Any], bool]) -> bool:
        """After a reset to a `snapshot`'s seed, take its steps. Return whether they led there."""
        self._seeds.bit_generator.state = snapshot["generator"]
        ended = any(map(ends, snapshot["actions"]))
        return not ended and self.latest.tolist() == snapshot["observation"]


class Adapter(gymnasium.Wrapper[np.ndarray, np.ndarray, Any, Any]):
    """Gives flat observations, takes flat actions, ends at a time limit, and can be resumed.

    An environment's state cannot be saved in general. So every episode starts from a seed of its
    own, and `restore` plays the episode's actions again.
    """

    positions: int | None = None
    body: Body | None = None

    def __init__(
        self,
        env: Any,
        name: str,
        own_limit: int | None,
        time_limit: int | None = None,
        action_limit: float | None = None,
    ) -> None:
        _check_interface(env, name)
        super().__init__(env)
        self.name, self.own_limit, self.time_limit = name, own_limit, time_limit or own_limit
        self.observation_parts = observation_parts(env.observation_space, name)
        self.keeps_key_order = in_sorted_order(env.observation_space)
        self.action_shape = env.action_space.shape
        size = sum(math.prod(part.shape) for part in self.observation_parts.values())
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float64)
        self.action_space = action_vector(acting_space(env), name, action_limit)
        self._discrete = isinstance(self.action_space, DISCRETE)
        self._generators, self._log = Generators(env), EpisodeLog()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode from `seed`, or from the next in the series that the last one began."""
        seed = self._log.begin(seed)
        try:
            with self._generators.in_use(seed):
                answer = self.env.reset(seed=seed, **{"options": options} if options else {})
        except TypeError as error:
            if "seed" not in str(error):
                raise
            raise _old_gym(self.name, "its reset takes no seed") from None
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
            raise _old_gym(self.name, "its reset returns no (observation, info)")
        return self._observe(answer[0]), answer[1]

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Apply `action`, which is flat or in the environment's own shape."""
        shaped = np.array(action, self.env.action_space.dtype).reshape(self.action_shape)
        values = shaped.ravel().tolist()
        if self._discrete and values != np.ravel(action).tolist():
            raise InputError(f"{self.name} takes {self.action_space}, not {action}. Give integers.")
        self._log.actions.append(values)
        with self._generators.in_use():  # a `Discrete` action is a scalar, which can be a key
            answer = self.env.step(shaped[()] if self._discrete else shaped)
        if len(answer) != 5:
            raise _old_gym(self.name, f"its step returns {len(answer)} values, not 5")
        observation, reward, terminated, truncated, info = answer
        truncated = bool(truncated) or len(self._log.actions) == self.time_limit
        return (
            self._observe(observation),
            np.float64(reward).item(),
            bool(terminated),
            truncated,
            info,
        )

    def terminates_at(self, observation: np.ndarray) -> bool | None:
        """Ask a named task's simulator, if it has this method. No other environment says."""
        rule = getattr(self.env, "terminates_at", None) if self.name in TASKS else None
        return rule(observation) if rule else None

    def snapshot(self) -> dict[str, Any]:
        """Return, as JSON values, how the present episode came to where it is."""
        return self._log.snapshot()

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Play an episode again, and return whether that led to the same observation."""
        self.reset(seed=snapshot["seed"])
        return self._log.replay(snapshot, lambda action: any(self.step(action)[2:4]))

    def _observe(self, observation: Any) -> np.ndarray:
        self._log.latest = latest = flatten(observation).astype(np.float64, copy=False)
        if latest.shape != self.observation_space.shape:
            raise InputError(
                f"{self.name} gave an observation of {len(latest)} values, but its "
                f"observation_space is {self.env.observation_space}. Make the two agree."
            )
        return latest.copy()


def _check_interface(env: Any, name: str) -> None:
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise InputError(f"{name} is a vector of environments. Give one, and set envs for more.")
    if not isinstance(env, gymnasium.Env):
        if hasattr(env, "step") and hasattr(env, "action_space"):
            raise _old_gym(name, "it is no gymnasium.Env")
        raise InputError(f"{name} gives {type(env).__name__}. Return a gymnasium.Env.")
    for space in ("observation_space", "action_space"):
        if not hasattr(env, space):
            raise InputError(f"{name} has no {space}. Declare it, as Gymnasium asks.")
        if (kind := type(getattr(env, space))).__module__.partition(".")[0] == "gym":
            raise InputError(
                f"the {space} of {name} is old Gym's {kind.__name__}, from gym.spaces. Build it "
                "from gymnasium.spaces."
            )


def _old_gym(name: str, sign: str) -> InputError:
    return InputError(
        f"{name} has the old Gym interface: {sign}. Port it to Gymnasium, or wrap it with Shimmy."
    )
