"""Success at any step and at the last, from an environment's `info` to the report."""

import dataclasses
import json
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import ail
from ail import analysis
from ail.analysis.curve import draw_curve
from ail.benchmark.score import ScoreScale
from ail.envs.maker import EnvMaker
from ail.envs.rollout import RollOut, roll_out
from ail.training.evaluation import summarise
from tests.analysis.made_up import table, write_runs

AT_THE_GOAL = [(0, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)]


class Scripted(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, key):
        self.key = key

    def reset(self, *, seed=None, options=None):
        self.left = list(AT_THE_GOAL[seed])
        return np.zeros(1), {}

    def step(self, action):
        info = {self.key: np.float32(self.left.pop(0))}
        return np.zeros(1), 0, False, not self.left, info


@pytest.mark.parametrize("key", ["success", "is_success", "other"])
def test_both_ways_of_playing_count_both_successes(key):
    wanted = {} if key == "other" else {"success": 0.75, "success_at_end": 0.5}
    one_by_one = [RollOut([]) for _ in AT_THE_GOAL]
    for run, flags in zip(one_by_one, AT_THE_GOAL, strict=True):
        for flag in flags:
            run.add(0, 0, 0, {key: flag})
    together = roll_out(EnvMaker.of(Scripted, {"key": key}), np.zeros_like, range(4))
    for runs in one_by_one, together:
        assert summarise(SimpleNamespace(score_scale=ScoreScale()), runs).successes() == wanted


@pytest.mark.slow
def test_a_report_shows_them_for_the_tasks_that_have_a_goal(tmp_path):
    results = table({"env": ["pusht"] * 2 + ["hopper"] * 2, "final_score": [0.5, 0.6, 0.7, 0.8]})
    for run in write_runs(results, tmp_path)[:2]:
        rows = [
            row | {"success": 0.4, "success_at_end": 0.1} for row in run.read_log("evaluations")
        ]
        (run.path / "evaluations.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
        ends = {"final_success": 0.4, "final_success_at_end": 0.1}
        run.write_result(dataclasses.replace(run.read_result(), **ends))
    draw_curve(run, "", 0, 1)
    assert run.curve_path.exists()
    page = analysis.write_report(tmp_path)
    assert "final success at end, over 2 runs" in page.read_text()
    assert len(list(page.parent.rglob("curves?of?success*.pdf"))) == 2
    results, curves = ail.load_results(page.parent), analysis.load_curves(page.parent)
    (axes,) = analysis.plot_curves(results, curves, metric="final_success_at_end").axes
    assert (axes.get_title(), *axes.lines[0].get_ydata()) == ("pusht", 0.1, 0.1, 0.1)
    assert "success" not in analysis.load_curves(tmp_path / "run3")
