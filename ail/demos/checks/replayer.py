"""Play one step from the state that an observation gives, where there is a way to."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ail.data.action_range import range_of
from ail.data.episode import Episode
from ail.demos.checks import spread_of, tolerance_of
from ail.demos.checks.stored_states import set_stored_state
from ail.envs.protocol import Environment
from ail.envs.simulators import check_finite

_VELOCITY_CLIP = 10  # Hopper and Walker2d observe no more, so such a row does not give the state


class Steps(NamedTuple):
    """Transitions, with a row for each."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    successors: np.ndarray
    terminated: np.ndarray

    @property
    def moves(self) -> np.ndarray:
        """How each column changed."""
        return np.asarray(self.successors - self.observations)

    def at(self, rows: Any) -> "Steps":
        """Return some of them."""
        return Steps(*(column[rows] for column in self))


class Replayer(NamedTuple):
    """Puts `env` in the state that an observation's first `columns` give, unless it gives none."""

    env: Environment
    columns: int
    set_state: Callable[[np.ndarray], bool]
    guessed: bool = False
    """It was found by trial, so the environment may have more state than it sets."""
    noise: Any = 0
    """How far each column may come out from where the environment's own step took it."""

    def play(self, observation: np.ndarray, action: np.ndarray, seed: int = 0) -> tuple[Any, ...]:
        """Return the reward, the successor and `terminated`, or NaN if the step cannot be taken."""
        self.env.reset(seed=seed)
        try:
            if self.set_state(observation):
                taken = clipped(action, self.env) if self.guessed else action
                successor, reward, terminated = self.env.step(taken)[:3]
                return reward, successor, terminated
        except Exception:
            if not self.guessed:  # or else its author did not expect this state
                raise
        return np.nan, np.full(len(observation), np.nan), False

    def replay(self, steps: Steps) -> Steps:
        """Return what comes of each step's observation and action."""
        outcomes = map(self.play, steps.observations, steps.actions)
        return Steps(steps.observations, steps.actions, *map(np.array, zip(*outcomes, strict=True)))


def replayer_of(env: Environment, own: Steps) -> Replayer | None:
    """Return a way under which the environment's `own` steps replay, or others' prove nothing."""
    tolerance, usual = tolerance_of(own.successors), usual_move(own.moves)
    steps = own.at(
        own.terminated | np.roll(own.terminated, 1) | (np.arange(len(own.rewards)) % 10 == 0)
    )
    for way in _ways(env, own.actions):
        played = way.replay(steps)
        errors = np.abs(played.successors - steps.successors)
        if not way.guessed:
            alike = (errors <= tolerance)[:, : way.columns].all(axis=1)
            if 2 * alike.sum() > np.isfinite(played.rewards).sum():
                return way
            continue
        slack = 0.02 * np.median(np.abs(steps.rewards)) + 1e-3 * spread_of(own.rewards)
        paid_alike = (np.abs(played.rewards - steps.rewards) <= slack).all()
        if paid_alike and (errors <= tolerance + 0.2 * usual).all():
            return way._replace(noise=2 * errors.max(axis=0))
    return None


def random_steps(env: Environment, taken: np.ndarray | None) -> Steps:
    """Play uniform actions. Those that have no bounds get the range of some that were `taken`."""
    space, random = range_of(env.action_space), np.random.default_rng(0)
    bounded = np.isfinite(space.high - space.low)
    low = np.where(bounded, space.low, -1 if taken is None else taken.min(axis=0))
    high = np.where(bounded, space.high, 1 if taken is None else taken.max(axis=0))
    observation, steps = env.reset(seed=1)[0], []
    for action in clipped(space.within((low, high)).draw(random, 300), env):
        successor, reward, terminated, truncated, _ = env.step(action)
        check_finite(successor, reward)
        steps.append((observation, action, reward, successor, terminated))
        observation = env.reset()[0] if terminated or truncated else successor
    return Steps(*map(np.array, zip(*steps, strict=True)))


def clipped(action: np.ndarray, env: Environment) -> np.ndarray:
    """Return actions within the task's bounds."""
    return range_of(env.action_space).clip(action)


def usual_move(moves: np.ndarray) -> np.ndarray:
    """Return a move of each column that most steps stay under, whatever a few jumps do."""
    return np.asarray(np.quantile(np.abs(moves), 0.8, axis=0))


def follow(env: Environment, episode: Episode) -> Iterator[None] | None:
    """Return what leaves `env` in each of an episode's states in turn, if anything can."""
    replayer = replayer_of(env, random_steps(env, episode.actions))
    env.reset(seed=0)
    if not (replayer or (episode.actions is not None and set_stored_state(env, episode.start))):
        return None

    def steps() -> Iterator[None]:
        for time in range(len(episode)):
            if replayer:
                replayer.set_state(episode.observations[time])
            yield
            if episode.actions is not None:  # which carries on the positions that are not observed
                env.step(episode.actions[time])

    return steps()


def _ways(env: Environment, actions: np.ndarray) -> Iterator[Replayer]:
    """Yield the ways in which the observation might hold the state."""
    simulator, (size,) = env.unwrapped, env.observation_space.shape
    if hasattr(simulator, "set_state") and hasattr(getattr(simulator, "model", None), "nq"):
        positions, velocities = simulator.model.nq, simulator.model.nv

        def place(hidden: int, observation: np.ndarray) -> bool:
            state = np.r_[simulator.data.qpos[:hidden], observation][: positions + velocities]
            if np.abs(state).max() > 1e5:  # MuJoCo would write a log of its instability
                return False
            simulator.set_state(state[:positions], state[positions:])
            return _VELOCITY_CLIP not in np.abs(state)

        for hidden in range(min(3, positions)):  # x, or x and y, are often left out
            if (columns := positions + velocities - hidden) <= size:
                yield Replayer(env, columns, functools.partial(place, hidden))
    elif type(simulator).__name__ == "PendulumEnv" and size == 3:

        def swing(observation: np.ndarray) -> bool:
            simulator.state = np.array([np.arctan2(*observation[1::-1]), observation[2]], float)
            return True

        yield Replayer(env, 3, swing)
    elif places := _observed_attributes(env, actions):

        def assign(observation: np.ndarray) -> bool:
            for name, place in places.items():
                old = getattr(simulator, name)
                new = observation[place].reshape(np.shape(old)).astype(np.asarray(old).dtype)
                setattr(simulator, name, new if isinstance(old, np.ndarray) else new.tolist())
            return True

        gymnasiums = type(simulator).__module__.startswith("gymnasium.envs.")
        yield Replayer(env, size, assign, guessed=not gymnasiums)


def _observed_attributes(env: Environment, actions: np.ndarray) -> dict[str, slice]:
    """Return the simulator's changing attributes that its observation repeats, and where."""
    seen, held = [], []
    for seed, action in enumerate(actions[:4]):
        env.reset(seed=seed)
        seen.append(env.step(action)[0])
        attributes = vars(env.unwrapped).items()
        held.append({name: np.ravel(now).copy() for name, now in attributes if _is_floats(now)})
    places: dict[str, slice] = {}
    for name in (name for name in held[0] if len({len(now.get(name, ())) for now in held}) == 1):
        values = np.array([now[name] for now in held])
        for start in range(len(seen[0]) - values.shape[1] + 1):
            part = np.array(seen)[:, start : start + values.shape[1]]
            if np.ptp(values, axis=0).any() and (np.abs(values - part) <= tolerance_of(part)).all():
                places.setdefault(name, slice(start, start + values.shape[1]))
    return places


def _is_floats(value: Any) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    numbers = all(isinstance(part, float | np.floating) for part in parts)
    return numbers or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
