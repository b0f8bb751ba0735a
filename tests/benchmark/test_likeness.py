import numpy as np
import pytest

from ail.benchmark.likeness import Likeness
from ail.cli.advice import next_step
from ail.runs.directory import RunDirectory
from ail.runs.result import Result

SHOWN = [np.column_stack([np.tile([-2.0, 2], 50), np.tile([0.0, 1], 50), np.zeros(100)])] * 3


@pytest.mark.parametrize(
    ("played", "wanted"),
    [
        (SHOWN[0], 1),
        (SHOWN[0][:50], 0.5),  # it falls half way
        (SHOWN[0] + np.array([1, 0, 7]), 0.75),  # half a deviation off in one column of two
        (SHOWN[0] + np.array([100, 0, 0]), 0.5),  # no column counts for more than its share
        (SHOWN[0] * 0 + SHOWN[0].mean(0), 0),  # it stands still in the middle
        (np.concatenate([SHOWN[0], SHOWN[0] + 9]), 1),  # it outlasts a short recording
        (SHOWN[0] * np.nan, 0),
    ],
)
def test_likeness_is_the_share_lasted_times_how_near_the_columns_are(played, wanted):
    assert Likeness(SHOWN)([played]) == pytest.approx(wanted, abs=1e-3)
    assert Likeness([1e3 * episode for episode in SHOWN])([1e3 * played]) == pytest.approx(
        wanted, abs=1e-3
    )


@pytest.mark.parametrize(
    ("curve", "score", "advice"),
    [
        ([0.1, 0.2, 0.9], None, None),
        ([0.1, 0.2, 0.3], 0.95, None),
        ([0.1, 0.2, 0.5], None, "still rising, so try --steps 300"),
        ([0.1, 0.9, 0.3], 0.2, "reached 0.90 and lost it"),
        ([0.3, 0.3, 0.3], None, "`ail demos check`"),
        ([0.3], None, "may have failed"),
    ],
)
def test_the_advice_goes_by_the_curve(curve, score, advice, tmp_path):
    for step, likeness in enumerate(curve):
        RunDirectory(tmp_path).append("evaluations", {"step": step, "likeness": likeness})
    ends = {"final_likeness": curve[-1], "final_score": score}
    said = next_step(Result(directory=tmp_path, status="finished", steps=100, **ends))
    assert said is None if advice is None else advice in said
