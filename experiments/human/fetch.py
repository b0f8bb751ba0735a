"""Record scripted demonstrations of FetchPickAndPlace-v4, with none picked or dropped.

python experiments/human/fetch.py fetch.npz --episodes 25
ail run --env FetchPickAndPlace-v4 --demos fetch.npz
"""

import argparse
from pathlib import Path

import numpy as np

from ail.demos.formats.flat import join
from ail.envs.maker import EnvMaker
from ail.envs.rollout import roll_out

ENV = "FetchPickAndPlace-v4"
GAIN, HOVER = 10, 0.04  # action for each metre of error; metres above the block


def act(observation: np.ndarray) -> np.ndarray:
    """Go above the block, down to it, close the fingers, and carry it to the goal."""
    block, goal, gripper = observation[:9].reshape(3, 3)  # the parts are joined by sorted name
    to_block, opening = block - gripper, observation[15:17].sum()
    if np.linalg.norm(to_block) < 0.015:
        move, fingers = (goal - block if opening < 0.055 else to_block), -1
    elif np.linalg.norm(to_block[:2]) < 0.015:
        move, fingers = to_block, 1
    else:
        move, fingers = to_block + np.array([0, 0, HOVER]), 1
    return np.r_[np.clip(GAIN * move, -1, 1), fingers]


def main() -> None:
    """Write the file, and say how the script did."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="an .npz file")
    parser.add_argument("--episodes", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0, help="of the first episode")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.episodes)
    runs = list(roll_out(EnvMaker(ENV), lambda seen: np.array(list(map(act, seen))), seeds))
    np.savez(options.out, allow_pickle=False, **join([run.to_episode() for run in runs]))
    print(
        f"Saved {len(runs)} episodes to {options.out}: mean return "
        f"{np.mean([run.total_reward for run in runs]):.1f}, and "
        f"{sum(bool(run.succeeded_at_end) for run in runs)} end at the goal."
    )


if __name__ == "__main__":
    main()
