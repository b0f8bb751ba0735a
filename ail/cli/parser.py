"""Every command and its flags. A command's module is imported only when it is called."""

import argparse
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ail import __version__
from ail.cli import demos
from ail.cli.options import SOURCE_HELP, TASK_HELP, add_roll_out_flags
from ail.errors import InputError

_METRIC_HELP = "final_score (the default), average_score, final_return or final_success[_at_end]"
_DEFAULT = "default: %(default)s"
_RESUMES = "default: under runs/; the same command resumes there"
_KEEP_HELP = "keep the runs so far, although code or a file that they loaded has changed"
_SET: dict[str, Any] = {"action": "append", "default": [], "metavar": "KEY=VALUE"}

Add = Callable[..., object]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser. Its result's `command` takes that result, and returns the exit code."""
    root = _Parser(prog="ail", description="A benchmark suite for adversarial imitation learning.")
    root.add_argument("--version", action="version", version=f"ail {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(
            command=lambda given: pkgutil.resolve_name(f"ail.cli.{function}")(given)
        )
        return parser

    for add_commands in (_training, _results, _policies):
        add_commands(command)
    demos.register(commands)
    listing = command(
        "choices", "choices:command", "list every setting, and its place in the study"
    )
    add = listing.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="for programs")
    add("--markdown", action="store_true", help="as in the manual")
    return root


def _training(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    for name, preset, summary in (
        ("run", "auto", "train an agent to imitate demonstrations"),
        ("expert", "expert", "train SAC on the task's true reward"),
    ):
        add = command(name, "run:command", summary).add_argument
        add("--env", required=True, help=TASK_HELP)
        add("--preset", default=preset, metavar="NAME|FILE", help=_DEFAULT)
        add("--demos", metavar="SOURCE", help=SOURCE_HELP)
        add("--seed", metavar="N", help="default: 0")
        add("--steps", metavar="N", help="transitions, over all environments")
        add("--out", metavar="DIR", help=_RESUMES)
        add("--set", **_SET, help="change a setting")
        add("--overwrite", action="store_true", help="remove the run in --out, and start afresh")
        add("--debug", action="store_true", help="run without jit, and stop where a NaN is made")
        add("--keep-runs", action="store_true", help=_KEEP_HELP)

    add = command("compare", "compare:command", "rank methods on the benchmark").add_argument
    add("methods", nargs="+", metavar="METHOD|DIR", help="a preset or its file, or finished runs")
    add("--against", nargs="+", default=[], metavar="NAME", help="show only these references")
    add("--track", default="sparse", help=f"one of `ail leaderboard`'s; {_DEFAULT}")
    add("--tasks", nargs="+", metavar="T", help="default: the track's")
    add("--seeds", nargs="+", metavar="N", help="default: the track's")
    _launch_flags(add)

    add = command("sweep", "sweep:command", "run the trials that a sweep lacks").add_argument
    add("sweep", metavar="NAME|FILE", help="quick, study, compare, ablation, wide, main, tradeoffs")
    add("--trials", metavar="N", help="how many; more than before extends the sweep")
    _launch_flags(add)

    add = command("resume", "resume:command", "finish a stored run or sweep").add_argument
    add("directory", metavar="DIR")
    add("--debug", action="store_true", help="a run: without jit, and stop where a NaN is made")
    add("--set", **_SET, help="a sweep: slurm.*, dask.* or patience")
    _executor_flags(add)


def _launch_flags(add: Add) -> None:
    add("--out", metavar="DIR", help=_RESUMES)
    add("--dry-run", action="store_true", help="check the trials, and say what would run")
    add("--set", **_SET, help="of the sweep, or of runs")
    _executor_flags(add)


def _executor_flags(add: Add) -> None:
    add("--workers", type=_count, metavar="N", help="default: one for each core, or each GPU")
    add("--executor", choices=("local", "slurm", "dask"), default="local")
    add("--retry-failed", action="store_true", help="also try the failed runs again")
    add("--keep-runs", action="store_true", help=_KEEP_HELP)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"--workers must be at least 1, not {text}")
    return int(text)


def _results(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    add = command("status", "status:command", "show where a sweep stands").add_argument
    add("directory", metavar="DIR")

    add = command("leaderboard", "leaderboard:command", "show the references' ranks").add_argument
    add("--track", help="only this one")
    add("--json", action="store_true", help="a row for each method on each track")

    report = command("report", "report:command", "write a page of figures and tables").add_argument
    table = command("table", "report:table", "print the LaTeX table of a paper").add_argument
    for add, named in (report, "a method"), (table, "a method or a task"):
        add("folders", nargs="+", metavar="DIR", help="a run, a sweep or a folder of them")
        add("--name", action="append", default=[], metavar="OLD=NEW", help=f"what to call {named}")
    report("--out", metavar="DIR", help="default: report/ in the first")
    table("--out", metavar="FILE", help="write it there")
    table("--metric", default="final_score", help=_METRIC_HELP)
    table("--statistic", choices=("iqm", "mean"), default="iqm", help=_DEFAULT)
    table("--bold", action="store_true", help="set the best of each column in bold")
    table("--by-demonstrations", action="store_true", help="group rows by how many they had")

    add = command("tune", "tune:command", "write a sweep's best trial as a preset").add_argument
    add("directory", metavar="DIR", help="the sweep")
    add("--out", metavar="FILE", default="tuned.yaml", help=_DEFAULT)
    add("--method", metavar="NAME", help="choose among this method's trials only")
    add("--metric", default="final_score", help=_METRIC_HELP)
    add("--extends", metavar="NAME|FILE", help="what gives other tasks their settings")


def _policies(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    parser = command("eval", "evaluate:command", "score a trained policy on fresh episodes")
    add_roll_out_flags(parser, episodes=50)
    add = parser.add_argument
    add("--sample", action="store_true", help="draw actions in place of the most likely ones")
    add("--set", **_SET, help="env_kwargs.NAME: play in a changed environment, without a score")

    parser = command("video", "video:command", "film a trained policy beside a demonstration")
    add_roll_out_flags(parser, episodes=None)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help=".gif or .mp4; default: video.gif in the run")
    add("--demos", metavar="SOURCE", help=f"{SOURCE_HELP}, or none; default: the run's")
    add("--seconds", type=float, default=8, help=f"at most; {_DEFAULT}")
    add("--size", type=int, default=320, metavar="PIXELS", help=f"of each side; {_DEFAULT}")

    add = command("export", "export:command", "write a policy as an ONNX file").add_argument
    add("run", metavar="RUN", help="a run directory, a policy file or bundled")
    add("--env", help="the task whose bundled expert to export")
    add("--out", type=Path, metavar="FILE", help="default: policy.onnx in the run")

    add = command("weights", "weights:command", "list a finished run's arrays").add_argument
    add("run", metavar="RUN", help="a run directory")

    parser = command("reward", "reward:command", "correlate a learnt reward with the true one")
    add_roll_out_flags(parser, episodes=50, any_policy=False)
