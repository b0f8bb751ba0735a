import json

import pytest
import yaml

from ail import analysis
from ail.errors import InputError
from ail.runs.migrations import VERSIONS
from ail.sweeps.file import read_sweep
from reference import jobs, make, stored, tables
from speed.machine import processor


@pytest.fixture(autouse=True)
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "FOLDER", tmp_path / "stored")


def write_run(folder, method, seed, curve, env="hopper", status="finished", source="bundled"):
    """Each evaluation takes a minute, and a score of 1 is a return of 1,000."""
    path = folder / f"{method}-{env}-{seed}-{len(curve)}"
    path.mkdir(parents=True)
    config = {"method": method, "env": env, "seed": seed, "demos": {"source": source}}
    (path / "config.yaml").write_text(yaml.dump({"format_version": VERSIONS["config"], **config}))
    rows = [
        {"step": 10 * i, "score": score, "return": 1000 * score, "train_seconds": 60 * i}
        for i, score in enumerate(curve, 1)
    ]
    (path / "evaluations.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = {"status": status, "steps": 10 * len(curve), "device": "cpu"}
    result |= {"train_seconds": 60 * len(curve), "total_seconds": 1800}
    if status == "finished":
        result |= {"final_score": curve[-1], "final_return": 1000 * curve[-1]}
        result["average_score"] = sum(curve) / len(curve)
    if status:
        content = {"format_version": VERSIONS["result"], **result}
        (path / "result.json").write_text(json.dumps(content))


def test_a_sweep_is_stored_in_pieces_and_a_repeated_run_replaces_its_old_rows(tmp_path):
    write_run(tmp_path / "a", "fast", 1, [0.1, 0.2, 0.3])
    write_run(tmp_path / "a", "fast", 2, [0.4])
    write_run(tmp_path / "b", "fast", 1, [0.5, 0.6])
    write_run(tmp_path / "b", "fast", 2, [0.7], status=None)
    stored.store("held-out", tmp_path / "a")
    stored.store("held-out", tmp_path / "b")
    assert list(stored.runs_of("held-out")["final_score"]) == [0.6, 0.4]
    assert list(analysis.load_curves(stored.FOLDER)["score"]) == [0.5, 0.6, 0.4]
    text = "".join(path.read_text() for path in stored.FOLDER.rglob("*.csv"))
    assert str(tmp_path) not in text
    assert set(stored.runs_of("held-out")["device"]) == {processor()}


def test_each_run_keeps_the_processor_that_made_it(tmp_path, monkeypatch):
    for env in ("ant", "hopper"):
        write_run(tmp_path / "first", "fast", 1, [0.1], env)
    write_run(tmp_path / "first", "fast", 2, [0.1], "walker2d")
    write_run(tmp_path / "second", "fast", 2, [0.1], "ant")
    for name in ("first", "second"):
        monkeypatch.setattr(stored, "processor", name.upper)
        stored.store("held-out", tmp_path / name)
    runs = stored.runs_of("held-out")
    assert list(runs["device"]) == ["FIRST", "SECOND", "FIRST", "FIRST"]
    assert list(runs["seed"]) == [1, 2, 1, 2]


def test_runs_on_other_demonstrations_are_kept_apart_and_without_their_folder(tmp_path):
    for name, score in (("mine", 0.5), ("yours", 0.75)):
        write_run(tmp_path / name, "fast", 1, [score], source=f"/data/{name}.npz")
        stored.store("held-out", tmp_path / name)
    assert tables.scores("held-out").iloc[:, 1:3].to_numpy().tolist() == [
        ["fast from mine.npz", "0.50"],
        ["fast from yours.npz", "0.75"],
    ]
    assert not any("/data" in path.read_text() for path in stored.FOLDER.rglob("*.csv"))


def test_runs_that_would_replace_each_other_are_refused(tmp_path):
    write_run(tmp_path / "a", "fast", 1, [0.1])
    write_run(tmp_path / "a", "fast", 1, [0.1, 0.2])
    with pytest.raises(InputError, match="share a method, task and seed"):
        stored.store("held-out", tmp_path / "a")
    with pytest.raises(InputError, match="fats"):
        stored.store("fats", tmp_path / "a")
    assert not stored.FOLDER.exists()


def test_the_tables_show_every_seed_and_count_a_diverged_one_as_0(tmp_path):
    write_run(tmp_path / "a", "fast", 2, [0.95, 0.8])
    write_run(tmp_path / "a", "fast", 10, [0.5, 0.9])
    write_run(tmp_path / "a", "fast", 3, [0.6, 0.7], status="diverged")
    write_run(tmp_path / "a", "bc", 2, [0.25])
    stored.store("held-out", tmp_path / "a")

    assert tables.scores("held-out").to_numpy().tolist() == [
        ["`hopper`", "bc", "0.25", "250"],
        ["`hopper`", "fast", "0.80, 0.00, 0.90", "850"],
    ]


def test_the_table_of_best_shows_the_run_of_each_task(tmp_path):
    for job in make.full_length():
        write_run(tmp_path / job.task, "best", job.seed, [0.5, 0.75], job.task)
        jobs.store(job, tmp_path / job.task / f"best-{job.task}-{job.seed}-2", "1234567")
    assert tables.scores("best").to_numpy().tolist() == [
        [f"`{task}`", "0.75", "750"] for task in sorted(make.BEST_TASKS)
    ]


@pytest.mark.parametrize("path", sorted(stored.SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_sweep_reports_on_seeds_that_were_not_tuned_on(path):
    written = yaml.safe_load(path.read_text(encoding="utf-8"))  # reading `auto` would need the data
    assert min(written.get("seeds") or read_sweep(str(path), {}).seeds) > 100
