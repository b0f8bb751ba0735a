import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import ail
from ail import analysis
from ail.analysis import comparison, leaderboard
from ail.benchmark import sprint
from reference import stored
from tests.benchmark.made_up import runs_of


def test_a_method_is_scored_by_the_manifest_and_placed(tiny):
    board = analysis.rank("sparse", *runs_of("mine", 500))
    table = board.summary()
    assert table[["rank", "method", "runs"]].to_numpy().tolist() == [
        [1, "fast", 6],
        [2, "mine", 6],
        [3, "bc", 6],
    ]
    assert [*table["iqm"], *table["hopper"]] == pytest.approx([0.9, 0.5, -1] * 2)
    assert list(table["final"]) == pytest.approx([1.8, 1, -2])
    assert list(table["core_minutes"]) == [1, 1, 1]
    assert list(table["preset"].fillna("")) == ["reference/fast", "", "reference/bc"]
    assert list(analysis.standings(board)["Method"]) == ["fast", "mine", "BC"]
    chances = board.improvement().set_index("other")["probability"]
    assert chances.to_dict() == {"bc": 1, "fast": 0}
    assert "It is number 2 of 3 on sprint-2's sparse track" in comparison.verdicts(board)[0]
    (note,) = board.notes()
    assert note.startswith("The references do not have gail, dac, ")


def test_the_rank_goes_by_the_curve_and_not_by_its_end(tiny):
    runs, curves = runs_of("late", 1000)
    curves.loc[curves["step"] < 200, "return"] = 0
    early = curves[curves["step"] == 20].assign(step=0, **{"return": 9000})  # pretraining's
    late = analysis.rank("sparse", runs, pd.concat([early, curves])).summary().iloc[1]
    assert (late["method"], late["iqm"], late["final"]) == ("late", pytest.approx(0.2), 2)


def test_a_method_that_takes_no_steps_has_its_final_score_at_every_point(tiny):
    runs, curves = runs_of("clone", 100)
    runs = runs.assign(**{"config.steps": 0, "eval.every": 1})
    board = analysis.rank("sparse", runs, curves.assign(step=0))
    assert board.points[-1].tolist() == pytest.approx([0.22] * 10)
    assert board.summary().set_index("method")["iqm"]["clone"] == pytest.approx(0.2)


def five_seeds(method, mean_return):
    tables = [runs_of(method, mean_return + shift) for shift in (-3, 3)]
    for table in tables[1]:
        table["run"] += "b"
    tables[1][0][["seed", "demos.seed"]] += 10
    return [pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)]


@pytest.mark.parametrize(
    ("mean_return", "first"),
    [
        (600, "mine beats its control, base: the difference in mean score is +0.10, with a 95%"),
        (505, "mine does not clearly beat its control, base: the difference in mean score is +0.0"),
        (400, "mine does worse than its control, base: the difference in mean score is -0.10"),
    ],
)
def test_the_first_sentence_is_about_the_control(mean_return, first, tiny):
    tables = zip(five_seeds("mine", mean_return), five_seeds("base", 500), strict=True)
    runs, curves = (pd.concat(parts, ignore_index=True) for parts in tables)
    (said,) = comparison.verdicts(analysis.rank("sparse", runs, curves, controls={"mine": "base"}))
    assert said.startswith(first)


def test_runs_that_all_diverged_are_worse_and_not_too_few(tiny):
    tables = zip(five_seeds("mine", 600), five_seeds("base", 500), strict=True)
    runs, curves = (pd.concat(parts, ignore_index=True) for parts in tables)
    runs.loc[runs["method"] == "mine", ["status", "final_return"]] = "diverged", None
    (said,) = comparison.verdicts(analysis.rank("sparse", runs, curves, controls={"mine": "base"}))
    assert said.startswith("mine does worse than its control, base")


def test_a_changed_row_is_not_its_own_control(tiny):
    name = "reference/fast"
    board = analysis.rank("sparse", *runs_of(name, 950), controls={name: name})
    assert board.controls == {"reference/fast (yours)": "fast"}
    assert "the difference in mean score is +0.05" in comparison.verdicts(board)[0]


def test_few_runs_give_no_verdict_and_the_first_named_reference_is_a_control(tiny):
    board = analysis.rank("sparse", *runs_of("mine", 950), against=["reference/BC"])
    assert comparison.verdicts(board)[0].startswith(
        "There are too few runs to say whether mine beats its control, BC: the difference"
    )
    assert analysis.standings(board)[["", "Method"]].to_numpy().tolist() == [
        ["1", "mine"],
        ["3", "BC"],
    ]


def test_the_figure_shows_the_entrant_its_control_and_the_strongest_few(tiny):
    others = [name for name in sprint.find_track("sparse").references if name not in ("fast", "bc")]
    for place, name in enumerate(others):
        stored.add(tiny, *runs_of(name, 800 - 50 * place))
    ours, control = runs_of("mine", 100), {"mine": "reference/bc"}
    figure = analysis.plot_leaderboard(analysis.rank("sparse", *ours, controls=control))
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "mine",
        "BC (control)",
        "fast",
        "fast + GAIL reward",
        "fast + DAC reward",
    ]
    first, *rest = figure.axes[0].lines
    assert first.get_linewidth() >= 2 * max(line.get_linewidth() for line in rest)
    assert first.get_ydata()[-1] == pytest.approx(0.2)
    crowded = analysis.rank("sparse", *ours, controls=control, against=others)
    panel = analysis.plot_leaderboard(crowded).axes[0]
    assert (panel.get_title(), len(panel.lines), len(panel.collections)) == ("Hopper", 11, 2)


def test_a_references_name_is_not_pooled_with_it_and_a_tie_shares_a_place(tiny):
    table = analysis.rank("sparse", *runs_of("fast", 900)).summary()
    assert list(zip(table["rank"], table["method"], strict=True)) == [
        (1, "fast"),
        (1, "fast (yours)"),
        (3, "bc"),
    ]


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("config.steps", 201, "steps is 201, not 200"),
        ("planned_steps", 900, "planned_steps is 900, not 0"),
        ("demos.trajectories", 4, "demos.trajectories is 4, not 11"),
        ("demos.stride", 1, "demos.stride is 1, not 20"),
        ("demos.actions", False, "demos.actions is false, not true"),
        ("demos.seed", 7, "demos.seed is 7, not 101"),
        ("eval.interim_episodes", 3, "eval.interim_episodes is 3, not 10"),
        ("run", "other", "has 0 points, and not 10"),
        ("final_return", None, "has no final_return"),
        ("demos_sha256", "abc", "demonstrations of hopper are not the benchmark's"),
        ("eval.episodes", 1, "eval.episodes is 1, not 2"),
        ("eval.action", "sample", "eval.action is sample, not mode"),
        ("eval.every", 7, "eval.every is 7, not 20"),
        ("time_limit", 2000, "time_limit is 2000, not none"),
        ("env_kwargs", "torso_mass=2", "env_kwargs is torso_mass=2, not none"),
        ("start_from", "runs/a", "start_from is runs/a, not none"),
        ("reward.frozen", "runs/a", "reward.frozen is runs/a, not none"),
        ("reward.name", "task", "learns from the task's reward"),
        ("used_task_reward", True, "learns from the task's reward"),
        ("env", "Hopper-v5", "Hopper-v5 is not one of its tasks"),
        ("status", "failed", "1 of its 6 runs have failed"),
        ("status", "unfinished", "1 of its 6 runs have failed or are unfinished"),
        ("method", "other", "some seeds of mine lack a task"),
        ("seed", 102, "demos.seed is 101, not 102"),
    ],
)
def test_one_run_that_departs_keeps_a_method_out(column, value, words, tiny):
    runs, curves = runs_of("mine", 500)
    runs = runs.reindex(columns=runs.columns.union([column])).astype({column: object})
    runs.loc[0, column] = value
    with pytest.raises(ail.InputError, match=re.escape(words)):
        analysis.rank("sparse", runs, curves)


def test_demonstrations_are_known_by_their_content(tiny):
    runs, curves = runs_of("mine", 500)
    runs["demos.source"] = "copy.npz"
    assert analysis.rank("sparse", runs, curves).entrants == ["mine"]
    with pytest.raises(ail.InputError, match=r"demos\.source is copy\.npz, not bundled"):
        analysis.rank("sparse", runs.drop(columns="demos_sha256"), curves)


def test_runs_that_are_left_out_repeated_or_mixed_keep_a_method_out(tiny):
    runs, curves = runs_of("mine", 500)
    for changed, words in [
        (runs[1:], "some seeds of mine lack a task"),
        (pd.concat([runs, runs[:1]]), "each task and seed once"),
        (runs.assign(**{"learner.tau": runs["seed"]}), "several configurations"),
    ]:
        with pytest.raises(ail.InputError, match=words):
            analysis.rank("sparse", changed, curves)


def test_a_diverged_run_counts_as_a_random_policy(tiny):
    runs, curves = runs_of("mine", 500)
    runs.loc[runs["env"] == "hopper", ["status", "final_return"]] = "diverged", None
    board = analysis.rank("sparse", runs, curves)
    assert "Runs that diverged, and so score 0: 3 of mine." in board.notes()
    ours = board.summary().set_index("method").loc["mine"]
    assert (ours["hopper"], ours["walker2d"], ours["diverged"]) == (0, pytest.approx(0.5), 3)


@pytest.mark.parametrize(
    ("kept", "note"),
    [
        ("env == 'hopper'", "on hopper alone, so it is not a place"),
        ("seed > 101", "102, 103, while"),
    ],
)
def test_fewer_tasks_or_other_seeds_are_compared_but_are_no_place(kept, note, tiny, tmp_path):
    runs, curves = runs_of("mine", 500)
    board = analysis.rank("sparse", runs.query(kept), curves)
    assert "number 2 of 3 on these runs" in comparison.verdicts(board)[0]
    assert set(board.runs["env"]) == set(runs.query(kept)["env"])
    comparison.write_comparison(board, tmp_path)
    assert note in (tmp_path / "tables/scores.tex").read_text()
    assert set(re.findall(r"<b>([\d.]+)", (tmp_path / "report.html").read_text())) == {"0.90"}


def test_a_references_seed_counts_once_it_has_every_task(tiny):
    runs, curves = runs_of("dac", 950)
    stored.add(tiny, runs[:4], curves)
    dac = analysis.rank().summary().iloc[0]
    assert (dac["method"], dac["seeds"], dac["iqm"]) == ("dac", 1, pytest.approx(0.94))


def test_the_shipped_leaderboard_needs_neither_jax_nor_mujoco():
    code = (
        "import sys; sys.modules.update(jax=None, mujoco=None, gymnasium=None)\n"
        "import ail; from ail.cli.main import main\n"
        "sys.exit(main(['leaderboard', '--json']) + main(['leaderboard', '--track', 'sparse']))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    rows, end = json.JSONDecoder().raw_decode(printed.stdout)
    assert {row["track"] for row in rows} == set(leaderboard.ranked_tracks())
    assert "sprint-2, sparse" in printed.stdout[end:]
