"""`ail run` and `ail expert`, which differ only in their default preset."""

import argparse
import sys
import time
from typing import Any

from ail.cli.options import SOURCE_HELP, TASK_HELP, describe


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
        parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Train, and print how the run ended."""
    started = time.monotonic()
    from ail.cli.progress import Display
    from ail.settings.files import parse_assignment
    from ail.training.launch import launch

    flags = {"demos.source": options.demos, "seed": options.seed, "steps": options.steps}
    settings = dict(item for text in options.set for item in parse_assignment(text).items())
    with Display() as display:
        result = launch(
            options.env, options.preset, flags, settings, options.out, display.show, started
        )
    if result.status != "finished" or result.final_return is None:
        print(
            f"Diverged at step {result.steps:,}: {result.reason}. Try lower learning rates. "
            f"The logs are in {result.directory}",
            file=sys.stderr,
        )
        return 1
    outcome = describe(result.final_score, result.final_return, result.final_success)
    print(
        f"Finished with {outcome} after "
        f"{result.steps:,} steps and {result.train_seconds:,.0f} s of training. "
        f"Policy, learning curve and logs: {result.directory}"
    )
    return 0
