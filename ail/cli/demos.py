"""`ail demos`."""

import argparse
import dataclasses
import re
from pathlib import Path
from typing import Any, cast

from ail.cli.options import SOURCE_HELP, TASK_HELP, add_roll_out_flags, check_roll_out_flags
from ail.errors import InputError


def register(commands: Any) -> None:
    """Add the command and its actions."""
    summary = "describe, check, convert or record demonstrations"
    parser = commands.add_parser("demos", help=summary, description=summary)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    summary = "describe demonstrations"
    parser = actions.add_parser("info", help=summary, description=summary)
    parser.add_argument("source", nargs="?", default="bundled", metavar="SOURCE", help=SOURCE_HELP)
    _add_env_flags(parser, required=False)
    parser.set_defaults(command=info)

    summary = "say whether demonstrations fit a task; exits 1 if not"
    parser = actions.add_parser("check", help=summary, description=summary)
    parser.add_argument("source", nargs="?", default="bundled", metavar="SOURCE", help=SOURCE_HELP)
    _add_env_flags(parser, required=True)
    parser.set_defaults(command=check)

    summary = "copy demonstrations or a table into .npz, .csv or an RLDS directory, bit for bit"
    parser = actions.add_parser("convert", help=summary, description=summary)
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("dest", type=Path, metavar="DEST", help="a new file or directory")
    _add_env_flags(parser, required=False)
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=TYPE[:SHAPE]",
        help="of a CSV file with bytes in its cells or no header, in order: input=int32:18x8x8",
    )
    parser.set_defaults(command=convert)

    summary = "save a trained policy's stochastic roll-outs as an RLDS dataset"
    parser = actions.add_parser("record", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=25)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new directory")
    parser.set_defaults(command=record)


def info(options: argparse.Namespace) -> int:
    """Print what a source holds."""
    from ail.demos.loading import load_for
    from ail.demos.summary import summarise

    print(summarise(load_for(options.source, _maker(options)).episodes))
    return 0


def check(options: argparse.Namespace) -> int:
    """Print each check's finding, and the verdict."""
    from ail.demos.loading import check_demos

    maker = _maker(options)
    findings = check_demos(options.source, maker)
    for topic, level, text in findings:
        print(f"{level.upper() if level == 'problem' else level:<10} {topic:<9} {text}.")
    fits = all(finding.level != "problem" for finding in findings)
    print(f"{options.source} {'fits' if fits else 'does not fit'} {maker.name}.")
    return 0 if fits else 1


def convert(options: argparse.Namespace) -> int:
    """Copy every episode of a source into the format that the destination's name asks for."""
    dest, source = _new(options.dest), options.source
    types = dict(map(_column, options.column))
    if len(types) < len(options.column):
        raise InputError("two --column have the same name. Give each its own.")
    from ail.demos import formats, saving
    from ail.demos.formats import table
    from ail.demos.loading import load_for

    path = Path(source).expanduser()
    if (types or formats.is_text(path)) and table.is_other_table(path, types):
        from ail.csv_files.read import read_table

        columns = read_table(path, types or None)
        saving.save_columns(columns, dest)
        print(f"Saved {len(next(iter(columns.values()))):,} rows in {dest}")
        return 0
    given = table.read_csv(path, types) if types else source
    episodes = load_for(given, _maker(options)).episodes
    saving.save_episodes(episodes, dest, f"Converted from {Path(source).name}.")
    print(f"Saved {len(episodes):,} episodes in {dest}")
    return 0


def record(options: argparse.Namespace) -> int:
    """Record a policy, and print what was saved."""
    check_roll_out_flags(options)
    out = _new(options.out)
    from ail.demos.formats.rlds import write_rlds
    from ail.demos.sources import DATASET_NAME
    from ail.demos.summary import summarise
    from ail.files import safe_name
    from ail.saved.policy import load_policy
    from ail.training import evaluation

    policy = load_policy(options.run, options.env)
    episodes = evaluation.record(policy, policy.make_env, options.episodes, options.seed)
    if (codec := policy.scales.actions).nvec:  # as integers, in the task's own shape
        episodes = [
            dataclasses.replace(e, actions=codec.shaped(cast(Any, e.actions))) for e in episodes
        ]
    description = (
        f"Stochastic roll-outs on ail's {policy.env} task of a policy that ail trained for "
        f"{policy.step_count:,} steps, none picked or dropped. Made by `ail demos record RUN "
        f"--episodes {options.episodes} --seed {options.seed}`. This is not the data of Orsini et "
        "al. (2021)."
    )
    write_rlds(episodes, out, DATASET_NAME, safe_name(policy.env), description)
    print(f"{summarise(episodes)}\nSaved in {out}")
    return 0


def _new(path: Path) -> Path:
    """Return a path to write to, or refuse one that holds anything."""
    path = path.expanduser()
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose a new path.")
    return path


def _add_env_flags(parser: argparse.ArgumentParser, *, required: bool) -> None:
    parser.add_argument("--env", required=required, help=f"that they should fit: {TASK_HELP}")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="env_kwargs.NAME, time_limit or action_limit",
    )


def _maker(options: argparse.Namespace) -> Any:
    """Return what makes the environment that the flags describe, if they name one."""
    if options.env is None:
        if options.set:
            raise InputError("--set describes an environment. Name it with --env.")
        return None
    from ail.envs.maker import EnvMaker

    if not options.set:
        return EnvMaker.of(options.env)
    from ail.config.presets import build_config
    from ail.settings.files import parse_assignment

    return build_config(options.env, "fast", map(parse_assignment, options.set)).env_maker()


def _column(text: str) -> tuple[str, tuple[str, tuple[int, ...]]]:
    if not (found := re.fullmatch(r"(.+)=([<>]?\w+)(?::[(\[]?([\dx×, ]*)[)\]]?)?", text)):
        raise InputError(f"'{text}' is not NAME=TYPE[:SHAPE]. An example: input=int32:18x8x8")
    return found[1], (found[2], tuple(map(int, re.findall(r"\d+", found[3] or ""))))
