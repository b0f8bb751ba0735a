"""Play recorded actions in a simulator, to see whether it does what the recording did."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.envs.names import ADROIT
from ail.envs.rollout import RollOut

TOLERANCE = 1e-4
_VELOCITY_CLIP = 10  # Hopper and Walker2d observe no more, so such a row does not give the state

Transition = tuple[np.ndarray, np.ndarray, float, np.ndarray]
"""An observation, an action, a reward or NaN, and the successor."""


class Replayed(NamedTuple):
    """How transitions came out when each was played from its own observation."""

    tried: int
    share: float
    """Of those whose positions and velocities came within `TOLERANCE`. A median error misleads."""
    recorded_reward: float
    replayed_reward: float
    """Both are means over those."""


class _Placer(NamedTuple):
    """Puts a simulator in the state that an observation's first `columns` give."""

    columns: int
    place: Callable[[np.ndarray], None]


def replay(env: Any, episodes: Sequence[Episode], count: int) -> Replayed | None:
    """Replay about `count` evenly spread transitions. None if `env` cannot be put in a state."""
    placer = _placer(env)
    if placer is None or episodes[0].observations.shape[1] < placer.columns:
        return None
    return _replay(env, placer, list(_spread(episodes, count)))


def replay_from_start(env: Any, episode: Episode) -> RollOut | None:
    """Play a whole Adroit episode, whose observations hide velocities, from its first state."""
    if episode.actions is None or not _put_at_start(env, episode):
        return None
    run = RollOut([episode.observations[0]])
    for action in episode.actions:
        observation, reward, _, _, info = env.step(action)
        run.add(action, observation, reward, info)
    return run


def follow(env: Any, episode: Episode) -> Iterator[None] | None:
    """Return what leaves `env` in each of an episode's states in turn, if anything can."""
    placer = _placer(env)
    env.reset(seed=0)
    if not (placer or (episode.actions is not None and _put_at_start(env, episode))):
        return None

    def steps() -> Iterator[None]:
        for time in range(len(episode)):
            if placer:
                placer.place(episode.observations[time])
            yield
            if episode.actions is not None:  # which carries on the positions that are not observed
                env.step(episode.actions[time])

    return steps()


def _put_at_start(env: Any, episode: Episode) -> bool:
    if env.name not in ADROIT:
        return False
    simulator, start = env.unwrapped, episode.start or {}
    env.reset(seed=0)
    wanted = {key: own for key, own in simulator.get_env_state().items() if key != "target_pos"}
    if any(np.shape(start.get(key, ())) != own.shape for key, own in wanted.items()):
        return False
    simulator.set_env_state({key: np.array(start[key], np.float64) for key in wanted})
    return True


def _placer(env: Any) -> _Placer | None:
    return next((own for own in _placers(env) if _repeats_itself(env, own)), None)


def _placers(env: Any) -> Iterator[_Placer]:
    """Yield the ways in which the observation might hold the state."""
    simulator = env.unwrapped
    if hasattr(simulator, "set_state") and hasattr(getattr(simulator, "model", None), "nq"):
        positions, velocities = simulator.model.nq, simulator.model.nv

        def place(hidden: int, observation: np.ndarray) -> None:
            state = np.concatenate([simulator.data.qpos[:hidden], observation])
            simulator.set_state(state[:positions], state[positions : positions + velocities])

        for hidden in range(min(3, positions)):  # x, or x and y, are often left out
            if (columns := positions + velocities - hidden) <= env.observation_space.shape[0]:
                yield _Placer(columns, functools.partial(place, hidden))
    elif type(simulator).__name__ == "PendulumEnv" and env.observation_space.shape == (3,):

        def swing(observation: np.ndarray) -> None:
            simulator.state = np.array([np.arctan2(*observation[1::-1]), observation[2]], float)

        yield _Placer(3, swing)


def _repeats_itself(env: Any, placer: _Placer) -> bool:
    """Whether an environment's own transitions replay, without which others' prove nothing."""
    space, random = env.action_space, np.random.default_rng(0)
    observation, transitions = env.reset(seed=1)[0], []
    for _ in range(8):
        action = np.clip(random.uniform(-0.3, 0.3, space.shape), space.low, space.high)
        successor, reward = env.step(action)[:2]
        transitions.append((observation, action, reward, successor))
        observation = successor
    found = _replay(env, placer, transitions)
    return found is not None and found.share > 0.5


def _spread(episodes: Sequence[Episode], count: int) -> Iterator[Transition]:
    starts = np.cumsum([0, *map(len, episodes)])
    for row in np.unique(np.linspace(0, starts[-1] - 1, count).astype(int)):
        number = int(np.searchsorted(starts, row, "right")) - 1
        episode, time = episodes[number], row - starts[number]
        if episode.actions is not None:
            reward = np.nan if episode.rewards is None else float(episode.rewards[time])
            seen = episode.observations
            yield seen[time], episode.actions[time], reward, seen[time + 1]


def _replay(env: Any, placer: _Placer, transitions: list[Transition]) -> Replayed | None:
    columns, rewards = placer.columns, []
    usable = [own for own in transitions if not (abs(own[0][:columns]) == _VELOCITY_CLIP).any()]
    for observation, action, recorded, successor in usable:
        if not (abs(observation[:columns]) < 1e6).all():  # MuJoCo would write a log of its alarm
            continue
        env.reset(seed=0)
        placer.place(observation)
        found, reward = env.step(action)[:2]
        if np.abs(found[:columns] - successor[:columns]).max() <= TOLERANCE:
            # An action beyond the bounds may have been charged for as recorded, or as clipped.
            clipped = np.clip(action, env.action_space.low, env.action_space.high)
            if abs(reward - recorded) > TOLERANCE and (clipped != action).any():
                placer.place(observation)
                reward = min(reward, env.step(clipped)[1], key=lambda own: abs(own - recorded))
            rewards.append((recorded, reward))
    means = np.mean(rewards, axis=0) if rewards else (np.nan, np.nan)
    return Replayed(len(usable), len(rewards) / len(usable), *means) if usable else None
