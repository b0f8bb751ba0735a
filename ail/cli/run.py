"""`ail run` and `ail expert`, which differ only in their default preset."""

import argparse
import atexit
import contextlib
import gc
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ail.cli.options import SOURCE_HELP, TASK_HELP, add_keep_flag, describe

if TYPE_CHECKING:
    from ail.runs.result import Result
    from ail.training.launch import Options


def register(commands: Any) -> None:
    """Add both commands."""
    for name, preset, summary in (
        ("run", "fast", "train an agent to imitate demonstrations"),
        ("expert", "expert", "train SAC on the task's true reward"),
    ):
        parser = commands.add_parser(name, help=summary, description=summary)
        add = parser.add_argument
        add("--env", required=True, help=TASK_HELP)
        add("--preset", default=preset, metavar="NAME|FILE", help="default: %(default)s")
        add("--demos", metavar="SOURCE", help=SOURCE_HELP)
        add("--seed", metavar="N", help="default: 0")
        add("--steps", metavar="N", help="transitions, over all environments")
        add("--out", metavar="DIR", help="default: under runs/; the same command resumes there")
        add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
        add("--overwrite", action="store_true", help="remove the run in --out, and start afresh")
        add("--debug", action="store_true", help="run without jit, and stop where a NaN is made")
        add_keep_flag(parser)
        parser.set_defaults(command=command)


@contextlib.contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Importing and tracing make many objects that stay, and searching them takes a second."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # so does the search as Python exits
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def command(options: argparse.Namespace) -> int:
    """Start or resume the run that the flags describe."""

    def start(how: "Options") -> "Result":
        from ail.settings.files import parse_assignments
        from ail.training.launch import launch

        flags = {"demos.source": options.demos, "seed": options.seed, "steps": options.steps}
        settings = parse_assignments(options.set)
        return launch(options.env, options.preset, flags, settings, options.out, how)

    return train(options, start)


@_rare_garbage_collection()
def train(options: argparse.Namespace, start: Callable[["Options"], "Result"]) -> int:
    """Show the progress of `start`, and print how its run ended."""
    started = time.monotonic()
    from ail.cli.advice import next_step
    from ail.cli.progress import Display
    from ail.training.debug import NaNFound
    from ail.training.launch import Options

    switches = options.overwrite, options.debug, options.keep_runs
    try:
        with Display() as display:
            result = start(Options(display.show, started, None, *switches))
    except NaNFound as found:
        traceback.print_exception(found.__cause__)
        print(f"\nStopped in {found}", file=sys.stderr)
        return 1
    if result.status != "finished" or result.final_return is None:
        flag = "--debug in place of --overwrite" if options.overwrite else "--debug"
        advice = (
            "No operation made a NaN, so look for a value that grows without bound."
            if options.debug
            else f"Repeat the command with {flag} to find the line that makes it."
        )
        print(
            f"Diverged at step {result.steps:,}: {result.reason}. {advice} The metrics so far and "
            f"any checkpoint from before are in {result.directory}",
            file=sys.stderr,
        )
        return 1
    outcome = describe(result.final_score, result.final_return, result.final_success)
    likeness = result.final_likeness
    likeness_said = "" if likeness is None else f"Likeness to the demonstrations: {likeness:.2f}. "
    print(
        f"Finished with {outcome} after "
        f"{result.steps:,} steps and {result.train_seconds:,.0f} s of training. "
        f"{likeness_said}Policy, learning curve and logs: {result.directory}"
    )
    if suggestion := next_step(result):
        print(suggestion, file=sys.stderr)
    return 0
