"""Flags and wording that several commands share."""

import argparse

from ail.benchmark.score import return_text
from ail.errors import InputError
from ail.tasks import TASKS

SOURCE_HELP = "bundled, official, official-human, tfds:NAME/CONFIG, minari:ID or a path"
TASK_HELP = f"{', '.join(TASKS)}, or [MODULE:]ID"


def add_roll_out_flags(
    parser: argparse.ArgumentParser, episodes: int | None, *, any_policy: bool = True
) -> None:
    """Add the run to play, `--seed` and, where they apply, `--env` and `--episodes`."""
    kinds = "a run directory, a policy file or bundled" if any_policy else "a run directory"
    parser.add_argument("run", metavar="RUN", help=kinds)
    if any_policy:
        parser.add_argument("--env", help="the task whose bundled expert to play")
    if episodes:
        parser.add_argument(
            "--episodes", type=int, default=episodes, metavar="N", help="default: %(default)s"
        )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")


def check_roll_out_flags(options: argparse.Namespace) -> None:
    """Refuse values of those flags that are out of range."""
    if getattr(options, "episodes", 1) < 1:
        raise InputError(f"--episodes must be at least 1, not {options.episodes}.")
    if not 0 <= options.seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {options.seed}.")


def describe(
    score: float | None,
    mean_return: float,
    success: float | None = None,
    at_end: float | None = None,
) -> str:
    """Word a score, always with its return beside it."""
    facts = f"return {return_text(mean_return)}"
    facts += "" if success is None else f", success {success:.0%}"
    facts += "" if at_end is None else f", {at_end:.0%} at the end"
    return facts if score is None else f"score {score:z.2f} ({facts})"
