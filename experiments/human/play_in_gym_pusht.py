"""Play a run's policy in `gym-pusht` itself, and in ail's Push-T from the same starts.

That package needs an older pymunk, so it goes in a folder of its own:

pip install --target DIR --no-deps gym-pusht==0.1.8 'pymunk<7' pygame opencv-python-headless
PYTHONPATH=DIR python experiments/human/play_in_gym_pusht.py RUN
python experiments/human/play_in_gym_pusht.py RUN --ours
"""

import argparse
from typing import Any

import gymnasium
import numpy as np

import ail
from ail.envs.pusht import observe
from ail.envs.simulators import success_in


def play(policy: Any, env: Any, seed: int, *, ours: bool) -> tuple[float, bool]:
    """Return an episode's highest coverage over 0.95, and whether it succeeded."""
    seen, state = env.reset(seed=seed)[0], policy.initial_state()
    rewards, succeeded, ended = [], False, False
    while not ended:
        action, state = policy.step(seen if ours else observe(seen), state)
        seen, reward, terminated, truncated, info = env.step(action)
        rewards.append(float(reward))
        succeeded, ended = succeeded or bool(success_in(info)), terminated or truncated
    return sum(rewards) if ours else max(rewards), succeeded


def main() -> None:
    """Print the mean return and the success rate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=100_000, help="of the first episode")
    parser.add_argument("--ours", action="store_true", help="play ail's task instead")
    options = parser.parse_args()
    name = "pusht" if options.ours else "gym_pusht:gym_pusht/PushT-v0"
    env = ail.make_env(name) if options.ours else gymnasium.make(name, disable_env_checker=True)
    policy = ail.load_policy(options.run)
    seeds = range(options.seed, options.seed + options.episodes)
    returns, successes = np.array([play(policy, env, s, ours=options.ours) for s in seeds]).T
    print(
        f"{name}: return {returns.mean():.3f} (standard error "
        f"{returns.std(ddof=1) / len(seeds) ** 0.5:.3f}), success {successes.mean():.0%}, "
        f"over {len(seeds)} episodes"
    )


if __name__ == "__main__":
    main()
