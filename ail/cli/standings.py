"""A sweep's status in words: live while it runs, and as a ranked table."""

import collections
import os
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.filesize import decimal
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from ail.benchmark.score import return_text
from ail.cli.options import describe
from ail.runs.sweep import SweepDirectory
from ail.settings.values import word
from ail.sweeps.status import Standing, Status
from ail.terminal import CONSOLE

if TYPE_CHECKING:
    from ail.sweeps.cost import Cost

_RANKED, _REASONS, _CHANGES = 20, 5, 8


class Display:
    """Shows a running sweep on standard error: in place on a terminal, else a line a change."""

    def __init__(self) -> None:
        self._live = Live(
            console=CONSOLE, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._shown: list[object] = []
        self._failed: set[str] | None = None

    def __enter__(self) -> "Display":
        if CONSOLE.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if CONSOLE.is_terminal:
            self._live.stop()

    def show(self, status: Status, note: str) -> None:
        """Take in where the sweep stands."""
        for name in [] if self._failed is None else sorted(status.failures.keys() - self._failed):
            CONSOLE.print(f"{name} failed: {status.failures[name]}", soft_wrap=True)
        self._failed = set(status.failures)
        lines = [_summary(status), note]
        if status.ranking:
            best = status.ranking[0]
            figures = describe(best.final_score, best.final_return or 0)
            lines.append(f"best so far: trial {best.number}, {figures}")
        lines = list(filter(None, lines))
        total = sum(status.counts.values())
        done = total - status.counts["running"] - status.counts["waiting"]
        if CONSOLE.is_terminal:
            bar = Padding(ProgressBar(total, done))  # which ends the line, as a bar does not
            self._live.update(Group(bar, *map(Text, lines)), refresh=True)
        elif (now := [done, note]) != self._shown:
            self._shown = now
            CONSOLE.print("; ".join(lines), soft_wrap=True)


def describe_cost(trials: int, runs: int, cost: "Cost") -> str:
    """Word a sweep's size."""
    hours = float(f"{cost.seconds / 3600:.2g}")
    return (
        f"{trials:,} trial{'s' * (trials != 1)}, {runs:,} run{'s' * (runs != 1)}; about "
        f"{hours:,.10g} core-hours and {decimal(int(cost.disk))} of disk, plus up to "
        f"{decimal(int(cost.memory))} for each run in progress."
    )


def print_status(status: Status, directory: SweepDirectory, note: str = "") -> None:
    """Print the best trials, the reasons for any failures, and the counts."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 160)
    if status.ranking:
        console.print(_table(status.ranking[:_RANKED], len(status.ranking)))
    names = collections.defaultdict(list)
    for name, reason in sorted(status.failures.items()):
        names[reason].append(name)
    for reason in sorted(names, key=lambda reason: -len(names[reason]))[:_REASONS]:
        first, *others = names[reason]
        print(f"{first}{f' and {len(others):,} more' if others else ''} failed: {reason}")
    if status.failures:
        print("What they printed is in logs/. Launch with --retry-failed to try them again.")
    where = min(str(directory.path), os.path.relpath(directory.path), key=len)
    print("; ".join(filter(None, [f"{where}: {_summary(status)}", note])))


def _summary(status: Status) -> str:
    counts = status.counts
    parts = [f"{counts['finished']:,} of {sum(counts.values()):,} runs done"]
    parts += [f"{counts[state]:,} {state}" for state in ("running", "diverged", "failed")]
    if status.seconds_left is not None:
        hours, minutes = divmod(max(1, round(status.seconds_left / 60)), 60)
        parts.append(f"about {f'{hours:,} h ' if hours else ''}{minutes} min left")
    return ", ".join(parts)


def _table(best: list[Standing], among: int) -> Table:
    figures = ("Trial", "Final score", "Average", "Return", "Runs")
    table = Table(
        *(Column(name, justify="right", no_wrap=True) for name in figures),
        Column("Method and choices", overflow="fold"),
        box=None,
        pad_edge=False,
        caption=f"The best {len(best)} of {among:,} trials" if among > len(best) else None,
        caption_justify="left",
    )
    for number, (method, drawn), ended, planned, diverged, final, average, mean_return in best:
        scores = ["" if score is None else f"{score:z.2f}" for score in (final, average)]
        runs = f"{ended}/{planned}" + (f", {diverged} diverged" if diverged else "")
        choices = [f"{key}={word(value)}" for key, value in drawn.items()]
        if len(choices) > _CHANGES:
            choices[_CHANGES:] = [f"and {len(choices) - _CHANGES} more"]
        returned = "" if mean_return is None else return_text(mean_return)
        table.add_row(str(number), *scores, returned, runs, Text(" ".join([method, *choices])))
    return table
