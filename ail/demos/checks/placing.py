"""Put a simulator in the state that an observation gives, where there is a way to."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ail.envs.protocol import Environment

TOLERANCE = 1e-4
_VELOCITY_CLIP = 10  # Hopper and Walker2d observe no more, so such a row does not give the state


class Step(NamedTuple):
    """One transition. Its reward is NaN if none was recorded."""

    observation: np.ndarray
    action: np.ndarray
    reward: float
    successor: np.ndarray
    terminated: bool = False


class Placer(NamedTuple):
    """Puts `env` in the state that an observation's first `columns` give."""

    env: Environment
    columns: int
    place: Callable[[np.ndarray], None]
    guessed: bool = False
    """It was found by trial, so the environment may have more state than it sets."""

    def can_place(self, observation: np.ndarray) -> bool:
        """Whether an observation gives the whole state."""
        return not (abs(observation[: self.columns]) == _VELOCITY_CLIP).any()

    def play(self, observation: np.ndarray, action: np.ndarray) -> Step:
        """Take one step from an observation. The successor is NaN if that cannot be done."""
        failed = Step(observation, action, np.nan, np.full(len(observation), np.nan))
        # MuJoCo would write a log of it. The bound has a type, since float16 cannot hold it.
        if not (abs(observation[: self.columns]) < np.float64(1e6)).all():
            return failed
        if self.guessed:
            action = np.clip(action, self.env.action_space.low, self.env.action_space.high)
        self.env.reset(seed=0)
        try:
            self.place(observation)
            successor, reward, terminated = self.env.step(action)[:3]
        except Exception:
            if self.guessed:  # its author did not expect this state
                return failed
            raise
        return Step(observation, action, reward, successor, terminated)

    def error(self, played: Step, successor: np.ndarray) -> np.ndarray:
        """Return how far each column of the state came out from `successor`."""
        return np.abs(played.successor[: self.columns] - successor[: self.columns])

    def repeats(self, step: Step) -> bool:
        """Whether a transition comes out the same when it is played again."""
        played = self.play(step.observation, step.action)
        same_reward = not self.guessed or abs(played.reward - step.reward) <= 10 * TOLERANCE
        return bool(self.error(played, step.successor).max() <= TOLERANCE and same_reward)


def placer_of(env: Environment) -> Placer | None:
    """Return a way under which the environment's own steps replay, or others' prove nothing."""
    for placer in _placers(env):
        if placer.guessed:
            steps = random_steps(env, 200)
            if all(map(placer.repeats, steps[::10] + [step for step in steps if step.terminated])):
                return placer
        elif sum(map(placer.repeats, random_steps(env, 8, reach=0.3))) > 4:
            return placer
    return None


def random_steps(env: Environment, count: int, reach: float | None = None) -> list[Step]:
    """Play uniform actions, within ±`reach` if given, and start again whenever an episode ends."""
    space, random = env.action_space, np.random.default_rng(0)
    bounded = np.isfinite(space.high - space.low) & (reach is None)
    low = np.where(bounded, space.low, -(reach or 1))
    high = np.where(bounded, space.high, reach or 1)
    observation, steps = env.reset(seed=1)[0], []
    for _ in range(count):
        action = np.clip(random.uniform(low, high), space.low, space.high)
        successor, reward, terminated, truncated, _ = env.step(action)
        steps.append(Step(observation, action, reward, successor, terminated))
        observation = env.reset()[0] if terminated or truncated else successor
    return steps


def is_known(env: Environment) -> bool:
    """Whether a simulator is ours or Gymnasium's, whose ends depend on nothing unobserved."""
    return type(env.unwrapped).__module__.startswith(("ail.envs.locomotion", "gymnasium.envs."))


def _placers(env: Environment) -> Iterator[Placer]:
    """Yield the ways in which the observation might hold the state."""
    simulator, (size,) = env.unwrapped, env.observation_space.shape
    if hasattr(simulator, "set_state") and hasattr(getattr(simulator, "model", None), "nq"):
        positions, velocities = simulator.model.nq, simulator.model.nv

        def place(hidden: int, observation: np.ndarray) -> None:
            state = np.concatenate([simulator.data.qpos[:hidden], observation])
            simulator.set_state(state[:positions], state[positions : positions + velocities])

        for hidden in range(min(3, positions)):  # x, or x and y, are often left out
            if (columns := positions + velocities - hidden) <= size:
                yield Placer(env, columns, functools.partial(place, hidden))
    elif type(simulator).__name__ == "PendulumEnv" and size == 3:

        def swing(observation: np.ndarray) -> None:
            simulator.state = np.array([np.arctan2(*observation[1::-1]), observation[2]], float)

        yield Placer(env, 3, swing)
    elif places := _observed_attributes(env):

        def assign(observation: np.ndarray) -> None:
            for name, place in places.items():
                old = getattr(simulator, name)
                new = observation[place].reshape(np.shape(old)).astype(np.asarray(old).dtype)
                setattr(simulator, name, new if isinstance(old, np.ndarray) else new.tolist())

        yield Placer(env, size, assign, guessed=not is_known(env))


def _observed_attributes(env: Environment) -> dict[str, slice]:
    """Return the simulator's changing attributes that its observation repeats, and where."""
    seen, held = [], []
    for count in (3, 5, 7):
        seen.append(random_steps(env, count)[-1].successor)
        held.append(_numbers_in(env.unwrapped, len(seen[0])))
    seen.append(env.reset(seed=2)[0])
    held.append(_numbers_in(env.unwrapped, len(seen[0])))
    observations = np.array(seen)
    places: dict[str, slice] = {}
    for name in held[0]:
        if len({len(now.get(name, ())) for now in held}) > 1:
            continue
        values = np.array([now[name] for now in held])
        for start in range(len(seen[0]) - values.shape[1] + 1):
            place = slice(start, start + values.shape[1])
            # After a step that ended an episode, the attributes are already the next one's.
            alike = np.isclose(values, observations[:, place], rtol=1e-5).all(axis=1)
            if alike[-1] and alike.sum() > 2 and np.ptp(values, axis=0).any():
                places.setdefault(name, place)
    return places


def _numbers_in(simulator: Any, most: int) -> dict[str, np.ndarray]:
    def is_numbers(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return all(isinstance(item, float | np.floating) for item in value)
        if isinstance(value, np.ndarray):
            return value.dtype.kind == "f"
        return isinstance(value, float | np.floating)

    return {
        name: np.array(value, float).ravel()
        for name, value in vars(simulator).items()
        if is_numbers(value) and 0 < np.size(value) <= most
    }
