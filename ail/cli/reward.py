"""`ail reward`."""

import argparse
from typing import Any

from ail.cli.options import add_roll_out_flags, check_roll_out_flags


def register(commands: Any) -> None:
    """Add the command."""
    summary = "print how a run's learnt reward correlates with the true one"
    parser = commands.add_parser("reward", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=50, any_policy=False)
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Play the run's policy, from untouched to wholly random, and compare the two rewards."""
    check_roll_out_flags(options)
    from ail.saved.reward import load_reward
    from ail.training.evaluation import record_spoilt

    reward = load_reward(options.run)
    episodes = record_spoilt(reward.trained.policy, options.episodes, options.seed)
    found = reward.correlation(episodes)
    print(
        f"Correlation with the true reward: {found.steps:z.2f} over {sum(map(len, episodes)):,} "
        f"steps, and {found.episodes:z.2f} over the returns of {len(episodes)} episodes"
    )
    return 0
