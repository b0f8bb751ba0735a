"""What to try after a run whose policy does not behave like the demonstrations."""

import statistics

from ail.benchmark.likeness import ENOUGH
from ail.runs.directory import RunDirectory
from ail.runs.result import Result

_GOOD_SCORE = 0.8


def next_step(result: Result) -> str | None:
    """Return advice that goes by how the likeness has moved, or None if the run needs none."""
    last = result.final_likeness
    if last is None or last >= ENOUGH or (result.final_score or 0) >= _GOOD_SCORE:
        return None
    rows = RunDirectory(result.directory).read_log("evaluations")
    earlier = [row["likeness"] for row in rows[:-1] if "likeness" in row and row["step"]]
    verdict = f"This run may have failed: its likeness to the demonstrations is under {ENOUGH}."
    if not earlier:
        return verdict
    if max(earlier) >= ENOUGH:
        cause = (
            f"It reached {max(earlier):.2f} and lost it again. Try another --seed, or a lower "
            "learner.learning_rate."
        )
    elif last > 0.1 + statistics.median(earlier):
        cause = f"It was still rising, so try --steps {3 * result.steps}."
    else:
        cause = (
            "It had stopped rising. First see whether the demonstrations fit the task, with "
            f"`ail demos check`. Then try --steps {3 * result.steps}, or more demonstrations."
        )
    return f"{verdict} {cause}"
