"""The shipped reference runs are the benchmark's, and `make reference` adds those that it lacks."""

import shutil
from pathlib import Path

import pytest
import yaml

import ail
from ail import analysis
from ail.analysis.rows import settings_row
from ail.analysis.scores import settings_of
from ail.benchmark import sprint
from ail.benchmark.protocols import value_text
from ail.benchmark.score import ScoreScale
from ail.config.checks import check
from ail.config.presets import build_config
from ail.settings.tree import dump, walk
from reference import commits, jobs, make, search, stored
from tests.benchmark.made_up import runs_of
from tests.training.test_rules import PREPARER


def test_every_reference_run_is_a_cell_of_the_benchmark_with_its_curve_and_origin():
    runs, curves = ail.load_reference(), analysis.load_reference_curves()
    assert {Path(run).name for run in runs["run"]} <= {job.name for job in make.cells()}
    assert runs[["commit", "versions", "processor"]].notna().all(axis=None)
    last = curves.groupby("run")["return"].last()
    for run in runs.to_dict("records"):
        track = sprint.find_track(run["track"])
        assert track.departures(run) == []
        assert run["demos_sha256"] == track.tasks[run["env"]].demos_sha256
        if run["status"] == "finished":
            assert last[run["run"]] == run["final_return"]
            task = track.tasks[run["env"]]
            score = ScoreScale(task.random_return, task.expert_return).score(run["final_return"])
            assert run["final_score"] == pytest.approx(score, abs=1e-3)


def drift(job, row):
    """Return the settings that a job would have today and that its stored row has otherwise."""
    config, _, identity = PREPARER.resolve(build_config(job.env, job.preset, [job.settings()]))
    today = settings_row(dump(config)) | {"demos_sha256": identity.demos}
    then = row[[*settings_of(row.to_frame().T), "demos_sha256"]].dropna()
    # A setting that is newer than the row must be at its default.
    defaults = {key: field.default for key, field, _ in walk(config)}
    # The rows stand as release 764f868 made them, before `fast`'s rules for these changed.
    exempt = {"method", "env", "seed", "pretrain.evaluations", "observations.spread_floor"}
    exempt |= {"envs", "config.policy_lag"}
    return [
        key
        for key in {*today, *then.index} - exempt
        if value_text(today.get(key)) != value_text(then.get(key, defaults.get(key)))
    ]


@pytest.mark.parametrize("task", sprint.find_track("sparse").tasks)
def test_no_reference_has_drifted_from_its_stored_settings(task, tmp_path):
    everything = [*make.cells(), *make.full_length()]
    for method in search.methods():
        search.write_candidates(method, tmp_path)
        everything += search.jobs(method, tmp_path)
    runs = ail.load_results({job.table for job in everything if job.table.exists()})
    rows = runs.set_axis(runs["run"].map(lambda run: Path(run).name))
    made = [job for job in everything if job.task == task and job.name in rows.index]
    assert {job.name: keys for job in made if (keys := drift(job, rows.loc[job.name]))} == {}
    changed = rows.loc[made[0].name].copy()
    changed["learner.discount"] = 0.5
    assert drift(made[0], changed) == ["learner.discount"]


def test_every_baseline_has_as_many_candidates_and_the_best_is_its_preset():
    entered = {name for track in sprint.tracks().values() for name in track.references}
    assert entered - {*search.methods()} == {"fast", "constant"}
    for method in search.methods():
        assert len(search.points(method)) == 4
        assert {job.seed for job in search.jobs(method, Path())} == {1}
        number, preset = search.chosen(method), search.preset(method)
        written = preset and yaml.safe_load(Path(preset).read_text())
        assert written == (None if number is None else search.candidate(method, number))


@pytest.mark.parametrize("method", search.methods())
def test_a_candidate_is_sound_and_has_one_setting_for_all_tasks(method, tmp_path):
    search.write_candidates(method, tmp_path)
    for job in search.jobs(method, tmp_path)[::3]:
        check(PREPARER.ruled(build_config(job.env, job.preset, [job.settings()])))
        each = [dump(build_config(task, job.preset)) | {"env": ""} for task in job.track.tasks]
        assert each == each[:1] * 5


@pytest.fixture
def campaign(tiny, tmp_path, monkeypatch):
    """Tables of its own, and runs that use the working tree's code."""
    monkeypatch.setattr(search, "TABLE", tmp_path / "search")
    monkeypatch.setattr(search, "PRESETS", tmp_path / "presets")
    monkeypatch.setattr(stored, "FOLDER", tmp_path / "scores")
    definition = yaml.safe_load(search.DEFINITION.read_text()) | {"tasks": {"hopper": "sparse"}}
    (tmp_path / "search.yaml").write_text(yaml.dump(definition, sort_keys=False))
    monkeypatch.setattr(search, "DEFINITION", tmp_path / "search.yaml")
    monkeypatch.setattr(commits, "git", lambda *_: b"1234567\n")
    monkeypatch.setattr(commits, "checkout", lambda *_: commits.ROOT)
    return lambda flags: make.main([*flags.split(), "--out", str(tmp_path / "out")])


def test_the_search_comes_first_and_a_stopped_campaign_repeats_nothing(campaign, monkeypatch):
    made = []

    def run(job, out, core, commit):
        if len(made) == 6 and not stopped:
            stopped.append(job.name)
            raise KeyboardInterrupt
        made.append((job.name, yaml.safe_load(Path(job.preset).read_text())))
        runs, curves = runs_of(job.method, 0, job.track.name)
        score = 0.7 if job.candidate == "2" else 0.1
        row = runs[:1].assign(run=job.name, env=job.task, seed=job.seed, final_score=score)
        stored.add(job.table, row, curves[:1].assign(run=job.name))
        return True

    stopped = []
    monkeypatch.setattr(jobs, "run", run)
    with pytest.raises(KeyboardInterrupt):
        campaign("--methods dac --workers 1")
    assert campaign("--methods dac --workers 1") == 0
    names = [name for name, _ in made]
    assert len(names) == len(set(names)) == 4 + 2 * 2 * 3
    assert names[:4] == [f"sparse-hopper-dac-{n}-seed1" for n in range(4)]
    assert [preset for _, preset in made[4:]] == [search.candidate("dac", 2)] * 12


def test_an_unknown_choice_is_refused(campaign):
    with pytest.raises(ail.InputError, match="Did you mean 'sqil'"):
        campaign("--methods sql")


@pytest.mark.slow
def test_a_lacking_cell_is_run_and_stored_with_its_origin(campaign, tiny, tmp_path, capsys):
    flags = "--methods constant --tasks hopper --seeds 102"
    assert campaign(flags) == 0
    shutil.rmtree(tmp_path / "out")
    assert campaign(flags) == 0
    assert capsys.readouterr().out.count("sparse-hopper-constant-seed102: finished") == 1
    runs = ail.load_reference("sparse")
    (row,) = runs[runs["method"] == "constant"].to_dict("records")
    assert (row["commit"], row["steps"], row["reward.name"]) == ("1234567", 200, "constant")
    assert f"ail={ail.__version__}" in row["versions"]
    assert (analysis.load_reference_curves()["run"] == row["run"]).sum() == 10
    assert not any(str(tmp_path) in path.read_text() for path in tiny.iterdir())
    assert len(runs) == 13


@pytest.mark.slow
def test_a_result_of_other_settings_is_not_stored(campaign, unbroken, tmp_path, capsys):
    shutil.copytree(unbroken, tmp_path / "out/sparse-hopper-constant-seed102")
    assert campaign("--methods constant --tasks hopper --seeds 102") == 1
    assert "sparse-hopper-constant-seed102 has not ended" in capsys.readouterr().err
    assert "constant" not in set(ail.load_reference()["method"])


def test_two_checkouts_at_once_leave_one_folder(tmp_path, monkeypatch):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "run.py").write_text("the code")
    archive = Path(shutil.make_archive(tmp_path / "archive", "tar", theirs))

    def overtaken(*_):
        theirs.rename(tmp_path / "code/1234567")
        return archive.read_bytes()

    monkeypatch.setattr(commits, "git", overtaken)
    home = commits.checkout(tmp_path / "code", "1234567")
    assert [*home.parent.iterdir()] == [home]
    assert (home / "run.py").read_text() == "the code"
