"""Which runs count, as what, and as part of which configuration."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import ail
from ail import analysis
from ail.analysis import findings
from ail.analysis.export import write_csv
from ail.identity.run import stored_config
from ail.settings.tree import apply, dump
from tests.analysis.made_up import table, write_runs, write_sweep

ABLATION = """
design: one_at_a_time
tasks: [hopper, halfcheetah]
seeds: [0, 1]
space: {learner.discount: [0.9, 0.99], steps: [1000], learner: [td3], observations.absorbing: [off]}
"""


def over_all_tasks(results):
    means = analysis.interquartile_means(results)
    return means[means["panel"] == "all tasks"]


def store(runs, folder):
    """Keep some runs as a report does."""
    folder.mkdir(parents=True)
    for name, load in (("runs.csv", ail.load_results), ("curves.csv", analysis.load_curves)):
        rows = load(runs)
        write_csv(rows.assign(run=rows["run"].str.rpartition("/")[2]), folder / name)


def test_a_rival_does_not_change_what_a_diverged_run_counts_as():
    ours = {"status": ["finished", "finished", "diverged"], "final_score": [0.9, 0.9, None]}
    results = pd.concat([table(ours), table({"method": "rival", "final_score": [-0.5]})])
    for rows in (results[:3], results):
        assert analysis.interquartile_means(rows)["iqm"][0] == pytest.approx(0.6)


@pytest.mark.parametrize(("other", "mixed"), [(3000.001, False), (1500, True), (None, True)])
def test_scores_by_two_returns_of_one_expert_are_not_pooled_in_silence(other, mixed, caplog):
    analysis.interquartile_means(table({"final_score": [1, 2], "expert_return": [3000, other]}))
    assert ("scored by different expert's returns" in caplog.text) == mixed


@pytest.mark.parametrize(
    ("path", "content"), [("demos.source", "demos_sha256"), ("start_from", "sources")]
)
def test_seeds_from_before_and_after_a_folder_was_renamed_are_one_method(path, content):
    rows = {
        "final_score": [0.2, 0.4, 0.9],
        path: ["/old/a", "/new/a", "/new/b"],
        content: ["a", "a", "b"],
    }
    means = analysis.interquartile_means(table(rows))
    assert means["iqm"].tolist() == pytest.approx([0.3, 0.9])


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({}, [0.5]),
        ({"reward.objective": "wasserstein"}, [0.2, 0.8]),
        ({"precision": "bfloat16"}, [0.2, 0.8]),
        ({"policy_lag": 1}, [0.2, 0.8]),
    ],
)
def test_a_run_of_the_first_release_has_the_default_of_a_newer_choice(change, wanted, tmp_path):
    old, new = write_runs(table({"final_score": [0.2, 0.8]}), tmp_path / "runs")
    settings = [dump(stored_config(run.read_config())) for run in (old, new)]
    newer = {"kernels", "precision", "policy_lag", "objective"}
    first = {key: value for key, value in settings[0].items() if key not in newer}
    first["reward"] = {key: value for key, value in first["reward"].items() if key not in newer}
    old.config_path.write_text(yaml.safe_dump(first | {"format_version": 1}, sort_keys=False))
    new.write_config(dump(apply(stored_config(settings[1]), change)))
    store(tmp_path / "runs", tmp_path / "stored")
    for paths in (["runs"], ["runs", "stored"]):
        means = analysis.interquartile_means(ail.load_results([tmp_path / p for p in paths]))
        assert (sorted(means["iqm"]), means["runs"].sum()) == (pytest.approx(wanted), 2)


def test_a_diverged_run_invents_no_score_and_has_the_random_return(caplog):
    rows = {
        "env": ["scoreless", "scoreless", "hopper"],
        "status": ["finished", "diverged", "diverged"],
        "final_score": np.nan,
        "final_return": [-200, None, None],
        "random_return": [None, None, 18],
        "expert_return": [None, None, 3000],
    }
    assert analysis.scored(table(rows))[["env", "score"]].to_numpy().tolist() == [["hopper", 0]]
    assert analysis.scored(table(rows), "final_return")["score"].tolist() == [-200, 18]
    assert "1 diverged runs have no final_return, and are left out" in caplog.text


def test_a_diverged_run_does_not_take_over_a_report_without_scores(tmp_path):
    rows = {"status": ["finished", "diverged"], "final_score": np.nan, "final_return": -200}
    for run in write_runs(table(rows), tmp_path):
        (run.path / "evaluations.jsonl").write_text('{"step": 1, "return": -200, "score": null}\n')
    assert "the final return was -200.00" in analysis.write_report(tmp_path).read_text()


def test_the_headline_names_a_method_that_lacks_a_task(tmp_path):
    rows = {
        "method": ["all", "all", "most", "lost"],
        "env": ["ant", "hopper", "hopper", "ant"],
        "status": ["finished"] * 3 + ["failed"],
        "final_score": [0.2, 0.2, 0.9, None],
    }
    write_runs(table(rows), tmp_path)
    page = analysis.write_report(tmp_path).read_text()
    assert "That leaves out most, which has no final score on ant." in page
    assert "every method has, most had the highest final score: 0.90 on hopper" in page
    assert "no run of lost has a final_score" in page


def test_an_ablation_of_a_preset_that_differs_by_task_has_a_row_a_trial(tmp_path):
    write_sweep(tmp_path, ABLATION, lambda run: run.trial)
    results = ail.load_results(tmp_path / "sweep")
    means = over_all_tasks(results)
    assert means[["method", "name", "iqm", "runs"]].to_numpy().tolist() == [
        ["fast", "fast", 0, 4],
        ["fast learner.discount=0.9", "fast: discount 0.9", 1, 4],
        ["fast learner.discount=0.99", "fast: discount 0.99", 2, 4],
        ["fast config.steps=1000", "fast: steps 1000", 3, 4],
        ["fast+td3", "fast+td3", 4, 4],
        ["fast observations.absorbing=false", "fast: no absorbing", 5, 4],
    ]
    # A table that an earlier release stored has the trials, and not what they changed.
    assert over_all_tasks(results.drop(columns="changed"))["iqm"].tolist() == list(range(6))


def test_two_trials_that_have_ended_on_different_tasks_are_not_pooled(tmp_path):
    text = "tasks: [hopper, ant]\nspace: {reward.width: [8, 16]}"
    write_sweep(tmp_path, text, lambda run: 1 if run.trial == (run.task == "ant") else None)
    means = analysis.interquartile_means(ail.load_results(tmp_path / "sweep"))
    assert means["name"].tolist() == ["fast: reward width 8", "fast: reward width 16"]


def test_runs_outside_a_sweep_are_matched_across_tasks_only_where_that_is_clear():
    rows = {"env": ["ant", "hopper"] * 2, "a.b": [1, 2, 3, 3], "final_score": [0, 0, 1, 1]}
    found = over_all_tasks(table(rows))
    assert found["method"].tolist() == ["made-up a.b=by task", "made-up a.b=3"]
    assert over_all_tasks(table(rows | {"a.b": [1, 2, 3, 4]})).empty


def test_values_that_are_shown_alike_are_not_pooled():
    results = table({"final_score": [0, 1], "learner.discount": [0.9999991, 0.9999992]})
    assert analysis.interquartile_means(results)["iqm"].tolist() == [0, 1]


def test_many_settings_give_way_to_a_number():
    settings = {f"learner.setting_{letter}": [1, 2] for letter in "abcdef"}
    names = analysis.interquartile_means(table({"final_score": [0, 1], **settings}))["name"]
    assert names.tolist() == ["made-up: variant 1", "made-up: variant 2"]


@pytest.mark.parametrize(
    ("seeds", "tasks", "kind"),
    [(3, 1, "range"), (4, 1, "range"), (2, 5, "range"), (5, 1, "95%"), (3, 3, "95%")],
)
def test_only_enough_runs_give_a_95_percent_interval(seeds, tasks, kind):
    envs = np.repeat(list("abcde")[:tasks], seeds)
    results = table({"env": envs, "final_score": np.linspace(0, 1, len(envs))})
    means = analysis.interquartile_means(results)
    said = findings.of_methods(means, "final_score")[0]
    for words in (said, analysis.plot_means(results).get_supxlabel()):
        assert kind in words
        assert ("95%" in words) == (kind == "95%")
    assert ("[" in analysis.paper_table(means).iloc[0, -1]) == (kind == "95%")
    if tasks == 1:
        assert means[["low", "high"]].to_numpy().tolist() == [[0, 1]]


def test_a_stored_table_counts_once_however_it_is_reached(tmp_path):
    write_runs(table({"final_score": [0.1, 0.2]}), runs := tmp_path / "runs")
    store(runs, stored := tmp_path / "stored")
    (tmp_path / "link").symlink_to(stored)
    shutil.copytree(stored, tmp_path / "copy")
    for others in ([stored], [tmp_path / "link"], [tmp_path / "copy"], [runs], [tmp_path]):
        assert ail.load_results([stored, *others])["final_score"].tolist() == [0.1, 0.2]
        assert len(analysis.load_curves([stored, *others])) == 6


def test_a_report_of_a_report_counts_once(tmp_path):
    write_runs(table({"final_score": [0.1, 0.2]}), runs := tmp_path / "runs")
    for name in ("report", "report/report"):
        store(runs, tmp_path / name)
    assert ail.load_results(tmp_path / "report")["final_score"].tolist() == [0.1, 0.2]


def test_a_stored_table_beside_a_run_counts(tmp_path):
    write_runs(table({"final_score": [0.1, 0.2], "method": "theirs"}), tmp_path / "theirs")
    write_runs(table({"final_score": [0.3]}), tmp_path / "all")
    store(tmp_path / "theirs", tmp_path / "all/deep/stored")
    assert sorted(ail.load_results(tmp_path / "all")["final_score"]) == [0.1, 0.2, 0.3]
    assert len(analysis.load_curves(tmp_path / "all")) == 9


@pytest.mark.parametrize(("name", "removed"), [("summary", 1), ("report", 2)])
def test_an_old_report_does_not_bring_back_runs_that_were_replaced(name, removed, tmp_path, caplog):
    runs = write_runs(table({"final_score": [0.1, 0.2]}), tmp_path)
    store([run.path for run in runs], tmp_path / name)
    for run in runs[:removed]:
        shutil.rmtree(run.path)
    write_runs(table({"final_score": [0.7]}), tmp_path)
    assert ail.load_results(tmp_path)["final_score"].tolist() == [0.7, 0.2][: 3 - removed]
    assert f"{tmp_path / name} is left out as a report" in caplog.text


def test_a_run_inside_a_sweep_counts_and_a_superseded_one_does_not(tmp_path, caplog):
    write_sweep(tmp_path, "tasks: [hopper]", lambda run: 0.5)
    sweep = tmp_path / "sweep"
    for place, score in (("", 0.1), ("runs", 0.2), ("superseded", 0.3)):
        write_runs(table({"final_score": [score], "method": place or "top"}), sweep / place)
    store(sweep / "superseded", sweep / "report")
    assert sorted(ail.load_results(tmp_path)["final_score"]) == [0.1, 0.2, 0.5]
    assert not caplog.text
    (sweep / "sweep.json").write_text("{")
    assert sorted(ail.load_results(tmp_path)["final_score"]) == [0.1, 0.2, 0.5]


def test_a_run_in_a_sweeps_own_folder_counts(tmp_path):
    write_sweep(tmp_path, "tasks: [hopper]", lambda run: 0.5)
    (run,) = write_runs(table({"final_score": [0.1]}), tmp_path / "elsewhere")
    shutil.copytree(run.path, tmp_path / "sweep", dirs_exist_ok=True)
    assert sorted(ail.load_results(tmp_path / "sweep")["final_score"]) == [0.1, 0.5]


def test_a_report_survives_when_every_result_is_damaged(tmp_path):
    (run,) = write_runs(table({"final_score": [0.1]}), tmp_path)
    result = {"format_version": 1, "status": "finished", "steps": 1, "final_score": "high"}
    (run.path / "result.json").write_text(json.dumps(result))
    assert "final_score cannot be" in analysis.write_report(tmp_path).read_text()


@pytest.mark.parametrize("row", [{"step": 1, "score": "high"}, {"step": [1]}, {"score": 1}])
def test_a_wrongly_typed_evaluation_costs_only_its_curve(row, tmp_path, caplog):
    first, second = write_runs(table({"final_score": [0.1, 0.2]}), tmp_path)
    (first.path / "evaluations.jsonl").write_text(json.dumps(row) + "\n")
    assert set(analysis.load_curves(tmp_path)["run"]) == {str(second.path)}
    assert "evaluations.jsonl is damaged" in caplog.text


@pytest.mark.parametrize(("column", "value"), [("final_score", "high"), ("method", None)])
def test_a_wrongly_typed_cell_of_a_stored_table_is_named(column, value, tmp_path):
    write_csv(table({"final_score": [0.1, 0.2]}).assign(**{column: value}), tmp_path / "runs.csv")
    with pytest.raises(ail.InputError, match=f"runs.csv is damaged: .*{column}"):
        ail.load_results(tmp_path)


def test_a_stored_table_that_a_spreadsheet_has_saved(tmp_path):
    text = "run,method,env,seed,status,final_score\r\na,m,ant,0,finished,0.5\r\n,,,,,\r\n"
    text += "b,m,ant,1,finished,inf\r\n"
    (path := tmp_path / "runs.csv").write_text(text, encoding="utf-8-sig")
    assert analysis.scored(ail.load_results(tmp_path), "final_score")["score"].tolist() == [0.5]
    for old, new, words in [(",", ";", "with commas"), ("l_s", "l s", "no column `final_score`")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(ail.InputError, match=words):
            ail.load_results(tmp_path)
