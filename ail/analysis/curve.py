"""One run's learning curve."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ail.analysis.style import PALETTE, text
from ail.files import replacing
from ail.runs.directory import RunDirectory

_SUCCESSES = {"success": "at any step", "success_at_end": "at the last"}


def draw_curve(
    run: RunDirectory, title: str, random_return: float | None, expert_return: float | None
) -> None:
    """Plot the evaluations' returns against steps, with the score on a second axis if known.

    A task with a goal has its success rates below.
    """
    rows = run.read_log("evaluations")
    has_goal = any("success" in row for row in rows)
    figure = Figure(figsize=(6.4, 4 + 2 * has_goal), dpi=150, layout="constrained")
    figure.subplots(1 + has_goal, sharex=True, height_ratios=[2, 1][: 1 + has_goal])
    axes, lowest = figure.axes[0], figure.axes[-1]
    offline = rows and not rows[-1]["step"] and "updates" in rows[-1]
    steps = [row["updates" if offline else "step"] for row in rows]
    returns = [row["return"] for row in rows]
    axes.plot(steps, returns, marker="o", color=PALETTE[0], label="policy", clip_on=False)
    if (random_return, expert_return) == (0, 1):  # the return is its own score
        axes.update_datalim([(0, 0), (0, 1)])
    elif random_return is not None and expert_return is not None:
        low, span = random_return, expert_return - random_return
        axes.axhline(expert_return, color=PALETTE[2], linestyle="--", label="expert")
        axes.axhline(random_return, color="grey", linestyle=":", label="random")
        scale = (lambda value: (value - low) / span, lambda score: low + score * span)
        axes.secondary_yaxis("right", functions=scale).set_ylabel("score")
        axes.legend()
    axes.set_title(text(title, 60), usetex=False)
    if has_goal:
        for (name, label), colour in zip(_SUCCESSES.items(), PALETTE, strict=False):
            shares = [row.get(name, math.nan) for row in rows]
            lowest.plot(steps, shares, marker="o", color=colour, label=label, clip_on=False)
        lowest.set(ylabel="success", ylim=(0, 1))
        lowest.grid(alpha=0.3)
        lowest.legend()
    lowest.set_xlabel("updates" if offline else "steps")
    axes.set(ylabel="return", xlim=(0, max([1, *steps]) * 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    with replacing(run.curve_path) as file:
        figure.savefig(file, format="png")
