import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import ail
from ail import analysis
from ail.analysis import comparison
from ail.cli.main import main
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from reference import stored
from tests.benchmark.made_up import runs_of
from tests.helpers import SHORT_RUN
from tests.test_docs import DOCS, blocks


def test_a_method_is_scored_by_the_manifest_and_placed(tiny):
    board = analysis.rank("sparse", *runs_of("mine", 500))
    table = board.summary()
    assert table[["rank", "method", "runs"]].to_numpy().tolist() == [
        [1, "fast", 6],
        [2, "mine", 6],
        [3, "bc", 6],
    ]
    assert list(table["iqm"]) == list(table["hopper"]) == pytest.approx([0.9, 0.5, -1])
    assert board.runs["average_score"].iloc[-1] == pytest.approx(0.75 * 0.51)
    chances = board.improvement().set_index("other")["probability"]
    assert chances.to_dict() == {"bc": 1, "fast": 0}
    assert comparison.verdict(board).startswith("mine is number 2 of 3 on sprint-1's sparse track")
    assert board.notes() == [
        "The references do not have dac, gail, sqil, pwil, iq_learn, ls_iq, csil, constant yet."
    ]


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
        ("demos.source", "mine.npz", "demos.source is mine.npz, not bundled"),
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
        ("method", "other", "of one method"),
        ("seed", 102, "demos.seed is 101, not 102"),
    ],
)
def test_one_run_that_departs_keeps_a_method_out(column, value, words, tiny):
    runs, curves = runs_of("mine", 500)
    runs = runs.reindex(columns=runs.columns.union([column])).astype({column: object})
    runs.loc[0, column] = value
    with pytest.raises(ail.InputError, match=re.escape(words)):
        analysis.rank("sparse", runs, curves)


def test_runs_that_are_left_out_repeated_or_mixed_keep_a_method_out(tiny):
    runs, curves = runs_of("mine", 500)
    for changed, words in [
        (runs[1:], "some seeds lack a task"),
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
    assert "number 2 of 3 on these runs" in comparison.verdict(board)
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
        "assert set(ail.load_reference()['track']) == {'sparse', 'single', 'states'}\n"
        "sys.exit(main(['leaderboard', '--json']) + main(['leaderboard', '--track', 'states']))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    rows, end = json.JSONDecoder().raw_decode(printed.stdout)
    assert {row["track"] for row in rows if row["method"] == "fast"} == {
        "sparse",
        "single",
        "states",
    }
    assert "sprint-1, states" in printed.stdout[end:]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("fast --track spares", "Did you mean 'sparse'?"),
        ("fast --tasks door", "unknown task of sprint-1 'door'"),
        ("fast --tasks hopper Hopper", "hopper"),
        ("fast --seeds x", "seed must be"),
        ("fast --set seeds=[1]", "takes its seeds from --seeds"),
        ("fast --set method=Ours", "after the preset's file"),
        (f"{DOCS.parent}/tests/released/format_1/config.yaml", "for that task alone"),
        ("bc --track states --dry-run", "with demos.actions off has no actions"),
        ("dac --track states", "has no actions, and this method needs them"),
        ("missing.yaml", "cannot read missing.yaml"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, words, tiny, own_modules, capsys):
    assert main(["compare", *flags.split()]) == 2
    assert words in capsys.readouterr().err
    assert not list(own_modules.iterdir())


CHEAT = """
from ail.extend import Discriminator, component

@component
class Mine(Discriminator):
    needs_task_reward = True
"""


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("dac", ""),
        ("bc --track single", ""),
        ("fast --set learner.tau=0.1 --set population=2", ""),
        ("fast --set steps=100", "steps is 100, not 200."),
        ("limited.yaml", "time_limit is 50, not none."),
        ("dac --set reward=cheat:Mine", "it learns from the task's reward."),
    ],
)
def test_a_dry_run_says_whether_it_will_be_ranked(flags, said, tiny, own_modules, capsys):
    Path("cheat.py").write_text(CHEAT)
    Path("limited.yaml").write_text("extends: fast\ntime_limit: 50\nsteps: 77\n")
    assert main(["compare", *flags.split(), "--tasks", "hopper", "--dry-run"]) == 0
    *refusal, size = capsys.readouterr().out.splitlines()
    assert "1 trial, 3 runs" in size
    assert refusal == [f"It will not be ranked, since it departs from sprint-1: {said}"] * bool(
        said
    )


@pytest.mark.slow
def test_the_plug_in_of_the_docs_takes_its_place_in_the_table(tiny, own_modules, capsys):
    sizes = {key: SHORT_RUN[key] for key in SHORT_RUN if key.endswith(("width", "batch_size"))}
    Path("idea.py").write_text(blocks("extending.md", "python")[0])
    Path("idea.yaml").write_text(
        blocks("extending.md", "yaml")[0] + yaml.dump(sizes | {"pretrain.steps": 0})
    )
    command = "compare idea.yaml"
    out = Path("runs/idea-sprint-1-sparse")
    stored.add(out / "paper", runs_of("idea", 0)[0].assign(trial=0), runs_of("idea", 0)[1])
    assert main([*shlex.split(command), "--workers", "1"]) == 0
    assert "idea is number 2 of 3 on sprint-1's sparse track" in capsys.readouterr().out

    runs = ail.load_results(out / "runs")
    assert (len(runs), set(runs["steps"]), set(runs["status"])) == (6, {200}, {"finished"})
    assert "logit_size" in RunDirectory(runs["run"][0]).read_log("metrics")[-1]
    latex = (out / "comparison/tables/scores.tex").read_text()
    assert re.findall(r"^(\w+) &", latex, re.M) == ["method", "fast", "idea", "bc"]
    figures = {path.stem for path in (out / "comparison/figures").iterdir()}
    assert figures == {"means", "improvement", "curves"}

    (out / "comparison/notes.txt").write_text("mine")
    departing = [
        "--out",
        str(out),
        "--tasks",
        "hopper",
        "--seeds",
        "101",
        "--set",
        "eval.episodes=1",
    ]
    assert main([*shlex.split(command), *departing]) == 0
    said = capsys.readouterr().out
    assert ("Not ranked, since it departs" in said, "number" in said) == (True, False)
    assert [path.name for path in (out / "comparison").rglob("*.*")] == ["notes.txt"]
    assert len(SweepDirectory(out).superseded()) == 6
