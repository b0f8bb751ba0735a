"""Play one step from the state that an observation gives, where there is a way to."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ail.envs.protocol import Environment
from ail.envs.simulators import check_finite
from ail.tasks import TASKS

TOLERANCE = 1e-4
_VELOCITY_CLIP = 10  # Hopper and Walker2d observe no more, so such a row does not give the state


class Transition(NamedTuple):
    """One step. Its reward is NaN if none was recorded."""

    observation: np.ndarray
    action: np.ndarray
    reward: float
    successor: np.ndarray
    terminated: bool = False


class Replayer(NamedTuple):
    """Puts `env` in the state that an observation's first `columns` give."""

    env: Environment
    columns: int
    set_state: Callable[[np.ndarray], None]
    guessed: bool = False
    """It was found by trial, so the environment may have more state than it sets."""
    tolerance: Any = TOLERANCE
    """For all columns or for each. It is wider where the environment's own steps are noisy."""

    def gives_state(self, observation: np.ndarray) -> bool:
        """Whether an observation does. MuJoCo would write a log of a huge one."""
        sizes = np.abs(observation[: self.columns], dtype=float)
        return bool(((sizes != _VELOCITY_CLIP) & (sizes < 1e6)).all())

    def play(self, observation: np.ndarray, action: np.ndarray, seed: int = 0) -> Transition:
        """Take one step from an observation. The successor is NaN if that cannot be done."""
        failed = Transition(observation, action, np.nan, np.full(len(observation), np.nan))
        if not self.gives_state(observation):
            return failed
        self.env.reset(seed=seed)
        try:
            self.set_state(observation)
            taken = clipped(action, self.env) if self.guessed else action
            successor, reward, terminated = self.env.step(taken)[:3]
        except Exception:
            if self.guessed:  # its author did not expect this state
                return failed
            raise
        return Transition(observation, action, reward, successor, terminated)

    def error(self, played: Transition, successor: np.ndarray) -> np.ndarray:
        """Return how far each column of the state came out from `successor`, less rounding."""
        reached = played.successor[: self.columns]
        return np.asarray(np.abs(reached - successor[: self.columns]) - 1e-6 * np.abs(reached))

    def reaches(self, played: Transition, successor: np.ndarray) -> bool:
        """Whether a step came out at `successor`."""
        return bool((self.error(played, successor) <= self.tolerance).all())


def replayer_of(env: Environment) -> Replayer | None:
    """Return a way under which the environment's own steps replay, or others' prove nothing."""
    for way in _ways(env):
        if not way.guessed:
            steps = random_steps(env, 8, reach=0.3)
            if sum(way.reaches(way.play(*step[:2]), step.successor) for step in steps) > 4:
                return way
            continue
        steps = random_steps(env, 200)
        usual = usual_move(np.abs([step.successor - step.observation for step in steps]))
        steps = steps[::10] + [step for step in steps if step.terminated]
        pairs = [(step, way.play(*step[:2])) for step in steps]
        noise = np.max([way.error(played, step.successor) for step, played in pairs], axis=0)
        slack = 10 * TOLERANCE + 0.02 * np.median([abs(step.reward) for step in steps])
        paid_alike = all(abs(played.reward - step.reward) <= slack for step, played in pairs)
        if paid_alike and (noise <= TOLERANCE + 0.2 * usual).all():
            return way._replace(tolerance=np.maximum(TOLERANCE, 2 * noise))
    return None


def random_steps(env: Environment, count: int, reach: float | None = None) -> list[Transition]:
    """Play uniform actions, within ±`reach` if given, and start again whenever an episode ends."""
    space, random = env.action_space, np.random.default_rng(0)
    bounded = np.isfinite(space.high - space.low) & (reach is None)
    low = np.where(bounded, space.low, -(reach or 1))
    high = np.where(bounded, space.high, reach or 1)
    observation, steps = env.reset(seed=1)[0], []
    for _ in range(count):
        action = clipped(random.uniform(low, high), env)
        successor, reward, terminated, truncated, _ = env.step(action)
        check_finite(successor, reward)
        steps.append(Transition(observation, action, reward, successor, terminated))
        observation = env.reset()[0] if terminated or truncated else successor
    return steps


def clipped(action: np.ndarray, env: Environment) -> np.ndarray:
    """Return actions within the task's bounds."""
    return np.asarray(np.clip(action, env.action_space.low, env.action_space.high))


def usual_move(moves: np.ndarray) -> np.ndarray:
    """Return a move of each column that most steps stay under, whatever a few jumps do."""
    return np.asarray(np.quantile(moves, 0.8, axis=0))


def is_known(env: Environment) -> bool:
    """Whether a simulator is ours or Gymnasium's, whose ends depend on nothing unobserved."""
    modules = ("ail.envs.locomotion", "gymnasium.envs.")
    return env.name in TASKS or type(env.unwrapped).__module__.startswith(modules)


def _ways(env: Environment) -> Iterator[Replayer]:
    """Yield the ways in which the observation might hold the state."""
    simulator, (size,) = env.unwrapped, env.observation_space.shape
    if hasattr(simulator, "set_state") and hasattr(getattr(simulator, "model", None), "nq"):
        positions, velocities = simulator.model.nq, simulator.model.nv

        def place(hidden: int, observation: np.ndarray) -> None:
            state = np.concatenate([simulator.data.qpos[:hidden], observation])
            simulator.set_state(state[:positions], state[positions : positions + velocities])

        for hidden in range(min(3, positions)):  # x, or x and y, are often left out
            if (columns := positions + velocities - hidden) <= size:
                yield Replayer(env, columns, functools.partial(place, hidden))
    elif type(simulator).__name__ == "PendulumEnv" and size == 3:

        def swing(observation: np.ndarray) -> None:
            simulator.state = np.array([np.arctan2(*observation[1::-1]), observation[2]], float)

        yield Replayer(env, 3, swing)
    elif places := _observed_attributes(env):

        def assign(observation: np.ndarray) -> None:
            for name, place in places.items():
                old = getattr(simulator, name)
                new = observation[place].reshape(np.shape(old)).astype(np.asarray(old).dtype)
                setattr(simulator, name, new if isinstance(old, np.ndarray) else new.tolist())

        gymnasiums = type(simulator).__module__.startswith("gymnasium.envs.")
        yield Replayer(env, size, assign, guessed=not gymnasiums)


def _observed_attributes(env: Environment) -> dict[str, slice]:
    """Return the simulator's changing attributes that its observation repeats, and where."""
    seen, held = [], []
    for count in (3, 5, 7, 0):
        seen.append(random_steps(env, count)[-1].successor if count else env.reset(seed=2)[0])
        attributes = vars(env.unwrapped).items()
        held.append({name: np.ravel(now).copy() for name, now in attributes if _is_floats(now)})
    places: dict[str, slice] = {}
    for name in (name for name in held[0] if len({len(now.get(name, ())) for now in held}) == 1):
        values = np.array([now[name] for now in held])
        for start in range(len(seen[0]) - values.shape[1] + 1):
            place = slice(start, start + values.shape[1])
            # After a step that ended an episode, the attributes are already the next one's.
            alike = np.isclose(values, np.array(seen)[:, place], rtol=1e-5).all(axis=1)
            if alike[-1] and alike.sum() > 2 and np.ptp(values, axis=0).any():
                places.setdefault(name, place)
    return places


def _is_floats(value: Any) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    numbers = all(isinstance(part, float | np.floating) for part in parts)
    return numbers or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
