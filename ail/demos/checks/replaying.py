"""Play recorded actions in a simulator, to see whether it does what the recording did."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.placing import TOLERANCE, Placer, Step, placer_of
from ail.envs.names import ADROIT
from ail.envs.protocol import Environment
from ail.envs.rollout import RollOut

LEAST_SHARE = 0.25  # real files replay 46% to 100% on their own physics, and none on others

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
    pairs: Sequence[tuple[Step, Step]] = ()
    """Each of those, as recorded and as replayed."""


def replay(env: Environment, episodes: Sequence[Episode], count: int) -> Replayed | None:
    """Replay about `count` evenly spread transitions. None if `env` cannot be put in a state."""
    return replay_steps(placer_of(env), [step_at(*place) for place in spread(episodes, count)])


def replay_steps(placer: Placer | None, steps: Sequence[Step]) -> Replayed | None:
    """Replay those of some transitions whose observations give the state, if any do."""
    if placer is None or not steps or len(steps[0].observation) < placer.columns:
        return None
    usable, pairs = [step for step in steps if placer.can_place(step.observation)], []
    space = placer.env.action_space
    for step in usable:
        played = placer.play(step.observation, step.action)
        if placer.error(played, step.successor).max() <= TOLERANCE:
            # An action beyond the bounds may have been charged for as recorded, or as clipped.
            clipped = np.clip(step.action, space.low, space.high)
            if abs(played.reward - step.reward) > TOLERANCE and (clipped != step.action).any():
                both = played, placer.play(step.observation, clipped)
                played = min(both, key=lambda either: abs(either.reward - step.reward))
            pairs.append((step, played))
    if not usable:
        return None
    rewards = [(step.reward, played.reward) for step, played in pairs] or [(np.nan, np.nan)]
    recorded, replayed = np.mean(rewards, axis=0)
    return Replayed(len(usable), len(pairs) / len(usable), recorded, replayed, pairs)


def spread(episodes: Sequence[Episode], count: int) -> list[tuple[Episode, int]]:
    """Return the episode and the time of about `count` evenly spread steps that have actions."""
    if episodes[0].actions is None:
        return []
    starts = np.cumsum([0, *map(len, episodes)])
    rows = np.unique(np.linspace(0, starts[-1] - 1, count).astype(int))
    numbers = np.searchsorted(starts, rows, "right") - 1
    return [(episodes[n], int(row - starts[n])) for n, row in zip(numbers, rows, strict=True)]


def step_at(episode: Episode, time: int) -> Step:
    """Return a transition of an episode that has actions."""
    assert episode.actions is not None
    reward = np.nan if episode.rewards is None else float(episode.rewards[time])
    seen = episode.observations
    return Step(seen[time], episode.actions[time], reward, seen[time + 1])


def replay_from_start(env: Environment, episode: Episode) -> RollOut | None:
    """Play a whole Adroit episode, whose observations hide velocities, from its first state."""
    if episode.actions is None or not _put_in_state(env, episode.start):
        return None
    run = RollOut([episode.observations[0]])
    for action in episode.actions:
        observation, reward, _, _, info = env.step(action)
        run.add(action, observation, reward, info)
    return run


def replay_reward(env: Environment, episode: Episode, time: int) -> float | None:
    """Return the reward of one Adroit step, played from the state stored for it."""
    state = {name: rows[time] for name, rows in (episode.states or {}).items()}
    if episode.actions is None or not _put_in_state(env, state):
        return None
    return env.step(episode.actions[time])[1]


def follow(env: Environment, episode: Episode) -> Iterator[None] | None:
    """Return what leaves `env` in each of an episode's states in turn, if anything can."""
    placer = placer_of(env)
    env.reset(seed=0)
    if not (placer or (episode.actions is not None and _put_in_state(env, episode.start))):
        return None

    def steps() -> Iterator[None]:
        for time in range(len(episode)):
            if placer:
                placer.place(episode.observations[time])
            yield
            if episode.actions is not None:  # which carries on the positions that are not observed
                env.step(episode.actions[time])

    return steps()


def _put_in_state(env: Environment, state: Mapping[str, np.ndarray] | None) -> bool:
    if env.name not in ADROIT or not state:
        return False
    simulator = env.unwrapped
    env.reset(seed=0)
    wanted = {key: now for key, now in simulator.get_env_state().items() if key != "target_pos"}
    if any(np.shape(state.get(key, ())) != now.shape for key, now in wanted.items()):
        return False
    simulator.set_env_state({key: np.array(state[key], np.float64) for key in wanted})
    return True
