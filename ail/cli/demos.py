"""`ail demos`."""

import argparse
import functools
from pathlib import Path
from typing import Any

from ail.cli.options import SOURCE_HELP, TASK_HELP, add_roll_out_flags, check_roll_out_flags
from ail.errors import InputError


def register(commands: Any) -> None:
    """Add the command and its actions."""
    summary = "describe, convert or record demonstrations"
    parser = commands.add_parser("demos", help=summary, description=summary)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    summary = "describe demonstrations"
    parser = actions.add_parser("info", help=summary, description=summary)
    parser.add_argument("source", nargs="?", default="bundled", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--env", help=f"the task that they should fit: {TASK_HELP}")
    parser.set_defaults(command=info)

    summary = "copy demonstrations into a flat .npz or an RLDS directory, bit for bit"
    parser = actions.add_parser("convert", help=summary, description=summary)
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("dest", type=Path, metavar="DEST", help="a new .npz file or directory")
    parser.add_argument("--env", help=f"the task that they should fit: {TASK_HELP}")
    parser.set_defaults(command=convert)

    summary = "save a trained policy's stochastic roll-outs as an RLDS dataset"
    parser = actions.add_parser("record", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=25)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new directory")
    parser.set_defaults(command=record)


def info(options: argparse.Namespace) -> int:
    """Print what a source holds."""
    from ail.demos.summary import summarise
    from ail.training.demonstrations import load_demos

    print(summarise(load_demos(options.source, options.env)))
    return 0


def convert(options: argparse.Namespace) -> int:
    """Copy every episode of a source into the format that the destination's name asks for."""
    dest = _new(options.dest)
    if dest.suffix.lower() == ".csv":
        raise InputError("CSV cannot be written. Name a .npz file or a directory.")
    from ail.demos.npz import write_npz
    from ail.demos.rlds import write_rlds
    from ail.training.demonstrations import load_demos

    episodes = load_demos(options.source, options.env)
    if dest.suffix.lower() == ".npz":
        write_npz(episodes, dest)
    else:
        write_rlds(
            episodes, dest, "ail_demos", None, f"Converted from {Path(options.source).name}."
        )
    print(f"Saved {len(episodes):,} episodes in {dest}")
    return 0


def record(options: argparse.Namespace) -> int:
    """Record a policy, and print what was saved."""
    check_roll_out_flags(options)
    out = _new(options.out)
    from ail.demos.rlds import write_rlds
    from ail.demos.sources import DATASET_NAME
    from ail.demos.summary import summarise
    from ail.envs.locomotion import make_env
    from ail.training import evaluation
    from ail.training.policy import load_policy

    policy = load_policy(options.run, options.env)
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


def _new(path: Path) -> Path:
    """Return a path to write to, or refuse one that holds anything."""
    path = path.expanduser()
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose a new path.")
    return path
