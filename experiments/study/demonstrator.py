"""Train a policy on Push-T's true reward, with no data of people's, and record it as they were.

python experiments/study/demonstrator.py [DIR]    # about five minutes; rewrites RECORDING
"""

import cmath
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import ail
from ail.data.episode import Episode
from ail.demos.saving import save_episodes
from ail.envs.pusht import SUCCESS, PushT
from ail.envs.pusht_geometry import CENTRE, GOAL, GOAL_TURN, SIZE, coverage, gap

RECORDING = Path(__file__).with_name("demonstrations.npz")
EPISODES = 100
ENOUGH = 0.9
"""The coverage at which people's recordings stop."""
REACH = 60
"""The pixels by which a target may lie from the pusher, along each of the block's sides."""


def seen(observation: np.ndarray) -> np.ndarray:
    """Return the pusher and the goal as they lie from the block's centre."""
    _, position, turn, pusher = observation.view(complex)
    goal, twist = (GOAL + GOAL_TURN * CENTRE - position) / turn - CENTRE, GOAL_TURN / turn
    places = np.array([(pusher - CENTRE) / 80, goal / 80, twist]).view(float)
    fine = np.array([goal.real / 10, goal.imag / 10, twist.imag * 5, gap(pusher) / 10])
    return np.r_[places, np.arcsinh(fine) / 2]


def target(observation: np.ndarray, action: np.ndarray) -> np.ndarray:
    """Return the task's action for a move in the block's frame."""
    pusher, _, turn, _ = observation.view(complex)
    return np.array([pusher + REACH * turn * complex(*action)]).view(float).clip(0, SIZE)


def covered(observation: np.ndarray) -> float:
    """Return the share of the goal that the block covers."""
    return coverage(*observation.view(complex)[1:3].tolist())


class Practice(gymnasium.Env[np.ndarray, np.ndarray]):
    """Push-T in the block's frame. It pays the coverage at each step, as `gym-pusht` does."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (10,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)

    def __init__(self) -> None:
        self._task = PushT("pusht")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Any]:
        """Start with the block part of the way from one of the task's own starts to the goal."""
        super().reset(seed=seed)
        far = self._task.reset(seed=int(self.np_random.integers(2**31)))[0].view(complex)
        share = min(self.np_random.uniform(0.05, 1.5), 1)
        position, twist = GOAL + share * (far[1] - GOAL), cmath.phase(far[2] / GOAL_TURN)
        state = [*np.array([far[0], position]).view(float), math.pi / 4 + share * twist]
        self._task.set_stored_state({"state": np.array(state)})
        self._now = self._task.step(np.array(state[:2]))[0]
        return seen(self._now), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, Any]:
        """Move the pusher."""
        self._now, _, _, truncated, info = self._task.step(target(self._now, action))
        return seen(self._now), min(covered(self._now) / SUCCESS, 1), False, truncated, info


def play(policy: Callable[[np.ndarray], np.ndarray], seed: int) -> Episode:
    """Return a whole episode of the task itself."""
    task, actions, rewards = PushT("pusht"), [], []
    observations = [task.reset(seed=seed)[0]]
    for _ in range(task.time_limit):
        actions.append(target(observations[-1], np.asarray(policy(seen(observations[-1])))))
        observation, reward, *_ = task.step(actions[-1])
        observations.append(observation)
        rewards.append(reward)
    return Episode(np.array(observations), np.array(actions), np.array(rewards))


def as_recorded(episode: Episode) -> Episode | None:
    """Return an episode up to the action that reaches the goal, as people's are, if one does."""
    assert episode.actions is not None
    assert episode.rewards is not None
    reached = [covered(observation) > ENOUGH for observation in episode.observations]
    if (last := int(np.argmax(reached)) - 1) < 1:
        return None
    observations, actions = episode.observations[: last + 1], episode.actions[: last + 1]
    return Episode(
        observations.astype(np.float32),
        actions[:-1].astype(np.float32),
        episode.rewards[:last],
        last_reward=0.0,
        last_action=actions[-1].astype(np.float32),
    )


def main(out: str = "runs/demonstrator") -> None:
    """Train or resume the policy, store its episodes that reach the goal, and say how it did."""
    ail.run(Practice, preset=str(Path(__file__).with_name("demonstrator.yaml")), out=out)
    policy, returns, kept = ail.load_policy(out), list[float](), list[Episode]()
    while len(kept) < EPISODES and len(returns) < 3 * EPISODES:
        returns.append((episode := play(policy, len(returns))).total_reward or 0)
        kept += filter(None, [as_recorded(episode)])
    save_episodes(kept, RECORDING, "")
    print(f"The policy earns {np.mean(returns):.2f} over {len(returns)} whole episodes.")
    print(f"{len(kept)} reach the goal, in {np.mean([e.played for e in kept]):.0f} steps each.")


if __name__ == "__main__":
    main(*sys.argv[1:])
