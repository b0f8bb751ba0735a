"""`ail eval`."""

import argparse
from typing import Any

from ail.cli.options import add_roll_out_flags, check_roll_out_flags, describe


def register(commands: Any) -> None:
    """Add the command."""
    summary = "play a trained policy's mode on fresh episodes, and print its score"
    parser = commands.add_parser("eval", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=50)
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Evaluate the policy. Nothing is written."""
    check_roll_out_flags(options)
    from ail.training.evaluation import evaluate
    from ail.training.policy import load_policy

    policy = load_policy(options.run, options.env)
    found = evaluate(policy, policy.make_env, options.episodes, options.seed, during_run=False)
    outcome = describe(found.score, found.mean_return, found.success)
    print(
        f"{policy.env} at step {policy.step:,}: {outcome} over "
        f"{options.episodes} episodes; standard deviation {found.return_deviation:,.0f}, "
        f"mean length {found.length:,.0f}, falls {found.falls}"
    )
    return 0
