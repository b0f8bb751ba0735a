"""One run's learning curve."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ail.analysis.style import PALETTE, text
from ail.files import replacing
from ail.runs.directory import RunDirectory


def draw_curve(
    run: RunDirectory, title: str, random_return: float | None, expert_return: float | None
) -> None:
    """Plot the evaluations' returns against steps, with the score on a second axis if known."""
    rows = run.read_log("evaluations")
    figure = Figure(figsize=(6.4, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    offline = rows and not rows[-1]["step"] and "updates" in rows[-1]
    steps = [row["updates" if offline else "step"] for row in rows]
    returns = [row["return"] for row in rows]
    axes.plot(steps, returns, marker="o", color=PALETTE[0], label="policy", clip_on=False)
    if random_return is not None and expert_return is not None:
        low, span = random_return, expert_return - random_return
        axes.axhline(expert_return, color=PALETTE[2], linestyle="--", label="expert")
        axes.axhline(random_return, color="grey", linestyle=":", label="random")
        scale = (lambda value: (value - low) / span, lambda score: low + score * span)
        axes.secondary_yaxis("right", functions=scale).set_ylabel("score")
        axes.legend()
    axes.set_title(text(title, 60), usetex=False)
    axes.set_xlabel("updates" if offline else "steps")
    axes.set(ylabel="return", xlim=(0, max([1, *steps]) * 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    with replacing(run.curve_path) as file:
        figure.savefig(file, format="png")
