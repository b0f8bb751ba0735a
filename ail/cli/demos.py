"""`ail demos`."""

import argparse
import functools
from pathlib import Path
from typing import Any

from ail.cli.options import TASK_HELP, add_roll_out_flags, check_roll_out_flags
from ail.errors import InputError


def register(commands: Any) -> None:
    """Add the command and its actions."""
    summary = "describe or record demonstrations"
    parser = commands.add_parser("demos", help=summary, description=summary)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    summary = "describe demonstrations"
    parser = actions.add_parser("info", help=summary, description=summary)
    parser.add_argument(
        "source",
        nargs="?",
        default="bundled",
        metavar="SOURCE",
        help="bundled (the default) or a path",
    )
    parser.add_argument("--env", help=f"the task that they should fit: {TASK_HELP}")
    parser.set_defaults(command=info)

    summary = "save a trained policy's stochastic roll-outs as an RLDS dataset"
    parser = actions.add_parser("record", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=25)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new directory")
    parser.set_defaults(command=record)


def info(options: argparse.Namespace) -> int:
    """Print what a source holds."""
    from ail.demos.summary import summarise
    from ail.training.setup import load_demos

    print(summarise(load_demos(options.source, options.env)))
    return 0


def record(options: argparse.Namespace) -> int:
    """Record a policy, and print what was saved."""
    check_roll_out_flags(options)
    out = options.out.expanduser()
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} already exists. Choose a new --out.")
    from ail.demos.rlds import write_rlds
    from ail.demos.sources import DATASET_NAME
    from ail.demos.summary import summarise
    from ail.envs.locomotion import make_env
    from ail.training import evaluation
    from ail.training.policy import load_policy

    policy = load_policy(options.run)
    factory = functools.partial(make_env, policy.env)
    episodes = evaluation.record(policy, factory, options.episodes, options.seed)
    description = (
        f"Stochastic roll-outs on ail's {policy.env} task of a policy that ail trained for "
        f"{policy.step:,} steps, none picked or dropped. Made by `ail demos record RUN --episodes "
        f"{options.episodes} --seed {options.seed}`. This is not the data of Orsini et al. (2021)."
    )
    write_rlds(episodes, out, DATASET_NAME, policy.env, description)
    print(f"{summarise(episodes)}\nSaved in {out}")
    return 0
