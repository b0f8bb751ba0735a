"""`ail run` and `ail expert`, which differ only in their default preset."""

import argparse
import contextlib
import functools
import sys
import traceback
from collections.abc import Callable

from ail.cli.advice import next_step
from ail.cli.options import describe
from ail.cli.progress import Display
from ail.settings.files import parse_assignments
from ail.terminal import CONSOLE
from ail.training.debug import NaNFound
from ail.training.launch import Options, Training, launching, to_its_end


def command(options: argparse.Namespace) -> int:
    """Start or resume the run that the flags describe."""
    flags = {"demos.source": options.demos, "seed": options.seed, "steps": options.steps}
    given = options.env, options.preset, flags, parse_assignments(options.set), options.out
    return train(options, functools.partial(launching, *given))


def train(options: argparse.Namespace, start: Callable[[Options], Training]) -> int:
    """Show the progress of `start`, and print how its run ended."""
    switches = options.overwrite, options.debug, options.keep_runs
    display = Display()
    try:
        with display.bar if CONSOLE.is_terminal else contextlib.nullcontext():
            result = to_its_end(start(Options(display.show, options.started, None, *switches)))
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
    outcome = describe(
        result.final_score, result.final_return, result.final_success, result.final_success_at_end
    )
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
