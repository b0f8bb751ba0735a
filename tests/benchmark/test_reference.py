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
from tests.demos.test_official import pusht_archive
from tests.training.test_rules import PREPARER


def test_every_reference_run_is_a_cell_of_the_benchmark_with_its_curve_and_origin():
    runs, curves = ail.load_reference(), analysis.load_reference_curves()
    assert {Path(run).name for run in runs["run"]} <= {job.name for job in make.cells()}
    assert runs[["commit", "versions", "processor"]].notna().all(axis=None)
    last = curves.groupby("run")["return"].last()
    for run in runs.to_dict("records"):
        track = sprint.find_track(run["track"])
        assert track.departures(run) == []
        task = track.tasks[track.task_of(run)]
        assert run["demos_sha256"] == task.demos_sha256
        if run["status"] == "finished":
            assert last[run["run"]] == run["final_return"]
            score = ScoreScale(task.random_return, task.expert_return).score(run["final_return"])
            assert run["final_score"] == pytest.approx(score, abs=1e-3)


def drift(job, row):
    """Return the settings that a job would have today and that its stored row has otherwise."""
    config, _, identity = PREPARER.resolve(build_config(job.env, job.preset, [job.settings()]))
    today = settings_row(dump(config)) | {"demos_sha256": identity.demos}
    then = row[[*settings_of(row.to_frame().T), "demos_sha256"]].dropna()
    # A setting that is newer than the row must be at its default.
    defaults = {key: field.default for key, field, _ in walk(config)}
    exempt = {"method", "env", "seed"}
    return [
        key
        for key in {*today, *then.index} - exempt
        if value_text(today.get(key)) != value_text(then.get(key, defaults.get(key)))
    ]


@pytest.fixture
def people(samples, tmp_path, monkeypatch):
    """A cache that holds people's demonstrations."""
    monkeypatch.setenv("AIL_CACHE", str(tmp_path))
    for folder in "pusht", "minari/door-human-v2":
        (tmp_path / folder).mkdir(parents=True)
    pusht_archive(samples, tmp_path / "pusht")
    door = samples / "minari/D4RL/door/human-v2/data/main_data.hdf5"
    shutil.copy(door, tmp_path / "minari/door-human-v2")


@pytest.mark.parametrize(
    "task", [*sprint.find_track("sparse").tasks, *sprint.find_track("human").tasks]
)
def test_no_reference_has_drifted_from_its_stored_settings(task, tmp_path, request):
    if task in sprint.find_track("human").tasks:
        request.getfixturevalue("people")
    everything = [*make.cells(), *make.full_length()]
    for each in search.searches():
        each.write_candidates(tmp_path)
        everything += each.jobs(tmp_path)
    runs = ail.load_results({job.table for job in everything if job.table.exists()})
    rows = runs.set_axis(runs["run"].map(lambda run: Path(run).name))
    made = [job for job in everything if job.task == task and job.name in rows.index]
    assert {job.name: keys for job in made if (keys := drift(job, rows.loc[job.name]))} == {}
    changed = rows.loc[made[0].name].copy()
    changed["learner.discount"] = 0.5
    assert drift(made[0], changed) == ["learner.discount"]


def test_every_row_has_an_equal_search_and_the_chosen_candidate_is_its_preset():
    searches = search.searches()
    for track in sprint.tracks().values():
        alike = [each for each in searches if each.track.tasks.keys() <= track.tasks.keys()]
        assert {each.method for each in alike} >= track.references.keys()
        assert {(len(each.changes), each.seed) for each in alike} == {(4, 1)}
    for method, last in {each.method: each for each in searches}.items():
        assert yaml.safe_load((search.PRESETS / f"{method}.yaml").read_text()) == last.preset()


@pytest.mark.parametrize("name", sprint.tracks())
def test_the_rows_that_are_rewards_differ_in_nothing_else(name):
    track = sprint.find_track(name)
    for row, label in track.references.items():
        for task in track.tasks if label.endswith(" reward") else ():
            env, base = track.tasks[task].env, label.split()[0]
            both = (build_config(env, f"reference/{n}", [track.imposed(task)]) for n in (row, base))
            first, second = (
                dump(config)
                | {"method": "", "reward": ""}
                | {"by_rule": [key for key in config.by_rule if not key.startswith("reward.")]}
                for config in both
            )
            assert first == second


@pytest.mark.parametrize("each", search.searches(), ids=lambda s: f"{s.track.name}-{s.method}")
def test_the_candidates_are_sound_and_differ(each, tmp_path):
    each.write_candidates(tmp_path)
    configs = [build_config(j.env, j.preset, [j.settings()]) for j in each.jobs(tmp_path)[::2]]
    assert len({yaml.dump(dump(config)) for config in configs}) == 4
    for config in configs:
        check(PREPARER.ruled(config, unread=True))


@pytest.fixture
def campaign(tiny, tmp_path, monkeypatch):
    """Tables of its own, and runs that use the working tree's code."""
    monkeypatch.setattr(search, "TABLE", tmp_path / "search")
    monkeypatch.setattr(search, "PRESETS", tmp_path / "presets")
    monkeypatch.setattr(stored, "FOLDER", tmp_path / "scores")
    definition = yaml.safe_load(search.DEFINITION.read_text())
    definition["searches"] = {
        "one": definition["searches"]["locomotion"] | {"steps": {"hopper": 99}}
    }
    (tmp_path / "search.yaml").write_text(yaml.dump(definition, sort_keys=False))
    monkeypatch.setattr(search, "DEFINITION", tmp_path / "search.yaml")
    monkeypatch.setattr(commits, "git", lambda *_: b"1234567\n")
    monkeypatch.setattr(commits, "checkout", lambda *_: commits.ROOT)
    return lambda flags: make.main([*flags.split(), "--out", str(tmp_path / "out")])


@pytest.mark.parametrize(("lead", "chosen"), [(0.06, 2), (0.04, 0)])
def test_the_search_comes_first_and_a_stopped_campaign_repeats_nothing(
    lead, chosen, campaign, monkeypatch
):
    made = []

    def run(job, out, core, commit):
        if len(made) == 6 and not stopped:
            stopped.append(job.name)
            raise KeyboardInterrupt
        made.append((job.name, yaml.safe_load(Path(job.preset).read_text())))
        runs, curves = runs_of(job.method, 0, job.track.name)
        score = 0.1 + lead * (job.candidate == "2")
        row = runs[:1].assign(run=job.name, env=job.task, seed=job.seed, average_score=score)
        stored.add(job.table, row, curves[:1].assign(run=job.name))
        return True

    stopped = []
    monkeypatch.setattr(jobs, "run", run)
    with pytest.raises(KeyboardInterrupt):
        campaign("--methods dac --workers 1")
    assert campaign("--methods dac --workers 1") == 0
    names = [name for name, _ in made]
    assert len(names) == len(set(names)) == 4 + 2 * 3
    assert names[:4] == [f"sparse-hopper-dac-{n}-seed1" for n in range(4)]
    assert [preset for _, preset in made[4:]] == [made[chosen][1]] * 6


@pytest.fixture
def searched(monkeypatch):
    monkeypatch.setattr(make, "unsettled", lambda jobs: [])


def test_a_row_awaits_its_search(campaign, capsys):
    assert campaign("--methods dac --seeds 101") == 0
    assert "dac awaits its search" in capsys.readouterr().err


def test_an_unknown_choice_is_refused(campaign):
    with pytest.raises(ail.InputError, match="Did you mean 'sqil'"):
        campaign("--methods sql")


@pytest.mark.slow
def test_a_lacking_cell_is_run_and_stored_with_its_origin(
    campaign, searched, tiny, tmp_path, capsys
):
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
def test_a_result_of_other_settings_is_not_stored(campaign, searched, unbroken, tmp_path, capsys):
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
