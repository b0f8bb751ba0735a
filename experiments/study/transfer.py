"""Learn a reward on HalfCheetah, train on it with twice the torso's mass, and print the returns.

python experiments/study/transfer.py [DIR]
"""

import functools
import sys
from pathlib import Path

import ail
from ail.training.evaluation import evaluate

SEEDS, EPISODES = (1, 2, 3), 20
HEAVY = {"torso_mass": 2}
FRESH = {"demos.source": None, "pretrain.steps": 0, "replay.policy_per_expert": None}


def returns(folder: Path, seed: int) -> dict[str, float | None]:
    """Return the mean return of each agent."""
    run = functools.partial(
        ail.run, "halfcheetah", Path(__file__).with_name("light.yaml"), seed=seed
    )
    source = run(out=folder / f"source-{seed}", settings={"reward.inputs": "s"})
    policy = ail.load_policy(source.directory)
    heavy = functools.partial(ail.make_env, "halfcheetah", **HEAVY)
    found = {
        "old policy, usual torso": source.final_return,
        "old policy": evaluate(policy, heavy, EPISODES, seed).mean_return,
    }
    rewards = {
        "frozen": {"reward.frozen": str(source.directory)},
        "task": {"reward": "task", "observations.normalisation": "online"},
        "constant": {"reward": "constant", "observations.normalisation": "online"},
    }
    for name, settings in rewards.items():
        result = run(
            out=folder / f"{name}-{seed}", env_kwargs=HEAVY, settings={**FRESH, **settings}
        )
        found[f"{name} reward"] = result.final_return
    return found


if __name__ == "__main__":
    by_seed = [
        returns(Path(sys.argv[1] if sys.argv[1:] else "runs/transfer"), seed) for seed in SEEDS
    ]
    for agent in by_seed[0]:
        print(f"{agent:<24}", *(f"{returns[agent]:>8,.0f}" for returns in by_seed))
