"""`ail reward`."""

import argparse

from ail.cli.options import check_roll_out_flags
from ail.saved.reward import load_reward
from ail.training.evaluation import record_spoilt


def command(options: argparse.Namespace) -> int:
    """Play the run's policy, from untouched to wholly random, and compare the two rewards."""
    check_roll_out_flags(options)
    reward = load_reward(options.run)
    episodes = record_spoilt(reward.trained.policy, options.episodes, options.seed)
    found = reward.correlation(episodes)
    print(
        f"Correlation with the true reward: {found.steps:z.2f} over {sum(map(len, episodes)):,} "
        f"steps, and {found.episodes:z.2f} over the returns of {len(episodes)} episodes"
    )
    return 0
