"""Live progress: a bar on a terminal, and a plain line for each evaluation everywhere."""

import datetime
import time

from rich import progress

from ail.cli.options import describe
from ail.terminal import CONSOLE
from ail.training.loop import Progress

_WINDOW_SECONDS = 90  # time left follows the pace of this long, evaluations included


class Display:
    """Shows `Progress` on standard error. The caller starts its `bar`, if that is a terminal."""

    def __init__(self) -> None:
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(bar_width=None),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[score]}"),
            progress.TextColumn("{task.fields[left]}"),
            console=CONSOLE,
            speed_estimate_period=_WINDOW_SECONDS,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task("starting", total=None, score="", left="")
        self._shown: Progress | None = None
        self._shown_at = 0.0

    def show(self, now: Progress) -> None:
        """Take in where the run stands. Cheap enough to call on every iteration."""
        last, row = self._shown, now.evaluation
        new_phase = last is None or last.phase != now.phase
        new_row = last is not None and row is not last.evaluation
        if not (new_phase or new_row or time.monotonic() > self._shown_at + 0.25):
            return
        self._shown, self._shown_at = now, time.monotonic()
        if last is None and now.done:
            CONSOLE.print(f"Resuming {now.phase} at step {now.done:,}")
        if new_phase:
            self.bar.reset(self._task, total=now.total, completed=now.done, description=now.phase)
        self.bar.update(self._task, completed=now.done)
        seconds = self.bar.tasks[0].time_remaining
        left = f"{datetime.timedelta(seconds=seconds)} left" if seconds else ""
        score = ""
        if row:
            score = describe(
                row["score"], row["return"], row.get("success"), row.get("success_at_end")
            )
            score += f"  likeness {row['likeness']:.2f}" if "likeness" in row else ""
        self.bar.update(self._task, score=score, left=left)
        if row and new_row:
            count = "updates" if row.get("updates") and not row["step"] else "step"
            line = f"{count} {row[count]:>9,}  {score}"
            CONSOLE.print(line if CONSOLE.is_terminal else f"{line}  {left}".rstrip())
