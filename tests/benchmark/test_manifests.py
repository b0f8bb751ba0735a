"""A further benchmark needs only a manifest, in which each track names its own tasks."""

import hashlib
import json

import pandas as pd
import pytest

import ail
from ail import analysis
from ail.analysis import comparison
from ail.benchmark import sprint
from ail.cli.main import main
from ail.sweeps.entry import entry
from reference import stored
from tests.benchmark.made_up import runs_of

MANIFEST = """
tasks:
  few: &few
    env: hopper
    steps: 200
    settings: {demos.trajectories: 2}
    demos_sha256: abc
    random_return: 0
    expert_return: 1000
  many: {<<: *few, steps: 400, settings: {demos.trajectories: 5}, expert_return: 2000}
  door:
    steps: 300
    settings: {demos.source: official-human, demos.trajectories: 25, time_limit: 300}
    demos_sha256: def
    random_return: 0
    expert_return: 500
settings: {demos.source: bundled, demos.stride: 20, demos.seed: null, eval.every: null}
unset: [time_limit]
labels: {bc: BC}
tracks:
  sparse: {summary: one task, tasks: [many], seeds: [101], references: []}
  human:
    summary: two tasks on one environment
    settings: {demos.stride: 1}
    tasks: [few, many, door]
    seeds: [101, 102, 103]
    references: [bc]
"""


@pytest.fixture
def second(tiny):
    (folder := tiny.with_name("sprint-10")).mkdir()
    (folder / "manifest.yaml").write_text(MANIFEST)
    return folder


def test_what_sprint_2_fixes_never_changes():
    fixed = [
        [
            track.name,
            track.seeds,
            track.unset,
            name,
            t.demos_sha256,
            (t.random_return, t.expert_return),
            t.env,
            track.imposed(name),
        ]
        for track in sprint.tracks("sprint-2").values()
        for name, t in track.tasks.items()
    ]
    assert hashlib.sha256(json.dumps(fixed).encode()).hexdigest()[:12] == "c938b9a1d8f6"


def test_the_newest_benchmark_is_the_default_and_an_older_one_has_a_name(second, capsys):
    second.with_name("sprint-9").symlink_to(second)
    assert sprint.benchmarks() == ["sprint-2", "sprint-9", "sprint-10"]
    assert (sprint.find_track("sparse").folder, [*sprint.tracks()]) == (second, ["sparse", "human"])
    assert len(ail.load_reference("sprint-2/sparse")) == 12
    assert main(["leaderboard", "--track", "sprint-2/sparse"]) == 0
    assert capsys.readouterr().out.startswith("sprint-2, sparse")
    assert main(["leaderboard"]) == main(["leaderboard", "--track", "sprint-3/sparse"]) == 2
    said = capsys.readouterr().err
    assert "no reference runs on sparse yet" in said
    assert "unknown benchmark 'sprint-3'" in said


def test_two_tasks_on_one_environment_are_ranked_apart(second, tmp_path):
    ours = runs_of("mine", 500, "human")
    assert analysis.rank("human", *ours).summary()["method"].tolist() == ["mine"]
    stored.add(second, *runs_of("bc", 100, "human"))
    board = analysis.rank("human", *ours)
    table = board.summary().set_index("method")[["few", "many", "door", "seeds"]]
    assert table.loc["mine"].tolist() == pytest.approx([0.5, 0.25, 1, 3])
    assert table.loc["bc"].tolist() == pytest.approx([0.1, 0.05, 0.2, 3])
    assert "number 1 of 2 on sprint-10's human track" in comparison.verdicts(board)[0]
    titles = [axes.get_title() for axes in analysis.plot_leaderboard(board).axes]
    assert titles[:3] == ["few", "many", "door"]
    comparison.write_comparison(board, tmp_path)
    assert "door & few & many & all tasks" in (tmp_path / "tables/scores.tex").read_text()


def test_the_sweep_of_an_entry_does_not_pool_two_tasks_either(second):
    runs, curves = runs_of("mine", 500, "human")
    runs = runs.assign(trial=0, changed="none")
    assert set(analysis.interquartile_means(runs)["runs"]) == {3}
    assert analysis.rank("human", runs, curves).summary()["runs"].tolist() == [9]


def test_a_run_is_held_to_the_data_and_the_budget_of_one_task(second):
    runs, curves = runs_of("mine", 500, "human")
    with pytest.raises(ail.InputError, match="trajectories is 5, not 2"):
        analysis.rank("human", runs.replace({"config.steps": {400: 200}}), curves)
    with pytest.raises(ail.InputError, match="each task and seed once"):
        analysis.rank("human", pd.concat([runs[:3], runs[:3]]), curves)


def test_an_entry_has_each_tasks_environment_data_and_budget(second):
    sweep = entry("dac", sprint.find_track("human"), None, None, {})
    found = {
        task: (c.env, c.demos.source, c.demos.trajectories, c.demos.stride, c.steps, c.time_limit)
        for task, c in sweep.methods["dac"].presets.items()
    }
    assert (sweep.name, sweep.tasks) == ("dac-sprint-10-human", ["few", "many", "door"])
    assert found == {
        "few": ("hopper", "bundled", 2, 1, 200, None),
        "many": ("hopper", "bundled", 5, 1, 400, None),
        "door": ("door", "official-human", 25, 1, 300, 300),
    }
