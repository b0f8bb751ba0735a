"""Loggers get the rows, and never cost a result. W&B only runs where there is no network."""

import json
import os
import shutil
import subprocess
import sys
import threading
from importlib import metadata
from pathlib import Path

import pytest
import yaml

import ail
from ail.cli.main import main
from ail.runs.directory import RunDirectory
from ail.training import loggers, recorder
from tests.helpers import SHORT_RUN, outcome, short_command
from tests.training.test_resume import PRELUDE


class Broken:
    def __init__(self, *_):
        self.rows = 0

    def write(self, row):
        self.rows += 1
        raise OSError("no room")

    def close(self):
        raise RuntimeError("nor to close")


def test_loggers_that_fail_or_hang_cost_nothing(unbroken, tmp_path, monkeypatch, caplog):
    mine, released = Broken(), threading.Event()
    monkeypatch.setattr(recorder, "TensorBoard", Broken)
    monkeypatch.setattr(recorder, "WandbRun", lambda _: released.wait() and Broken())
    monkeypatch.setattr(loggers, "_CLOSING_SECONDS", 0.2)
    settings = SHORT_RUN | {"log.tensorboard": True, "log.wandb": True}
    assert ail.run("hopper", out=tmp_path, settings=settings, logger=mine).status == "finished"
    released.set()
    assert (outcome(tmp_path), mine.rows) == (outcome(unbroken), 1)
    assert "the logger has failed with OSError('no room')" in caplog.text
    assert "TensorBoard has failed" in caplog.text
    assert "Weights & Biases does not answer" in caplog.text


def test_a_missing_extra_is_named_before_anything_is_written(own_modules, monkeypatch, capsys):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version(name.replace("wandb", "absent")))
    assert main(short_command("run", **{"log.wandb": True})) == 2
    assert main(["sweep", "quick", "--set", "log.wandb=true", "--dry-run"]) == 2
    assert capsys.readouterr().err.count("log.wandb needs the wandb extra") == 2
    assert not list(own_modules.iterdir())


@pytest.fixture
def offline(tmp_path):
    """Run Python in `tmp_path`, in a network namespace of its own that has no interface up."""
    isolated = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.call([*isolated, "true"]):
        pytest.skip("W&B is only started in an empty network namespace")
    variables = {k: v for k, v in os.environ.items() if not k.startswith("WANDB_")} | {
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **{f"WANDB_{kind}_DIR": str(tmp_path / kind) for kind in ("CACHE", "CONFIG", "DATA")},
    }

    def python(*arguments):
        command = [*isolated, sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return python


def sessions(offline):
    return json.loads(offline(Path(__file__).with_name("wandb_records.py")).stdout)


def assert_mirrors(parts, run):
    rows = [row for part in parts for row in part["rows"]]
    for log, column, name in [("metrics", "q", "train/q"), ("evaluations", "score", "eval/score")]:
        wanted = [(row["step"], row[column]) for row in run.read_log(log) if column in row]
        assert [(row["step"], row[name]) for row in rows if name in row] == wanted
    assert parts[-1]["summary"]["final_score"] == run.read_result().final_score
    assert parts[-1]["config"]["learner"] == run.read_config()["learner"]


@pytest.mark.slow
def test_a_resumed_run_continues_its_own_on_wandb(offline, unbroken, tmp_path):
    command = short_command("run", **{"log.wandb": True})
    crash = "before(Trainer, 'advance', 85, lambda _: 1 / 0)"  # two rows after its last checkpoint
    assert offline("-c", f"{PRELUDE}\n{crash}\nmain(sys.argv[1:])", *command).returncode == 1
    resumed = offline("-m", "ail", *command)
    assert resumed.returncode == 0, resumed.stderr
    first, second = sessions(offline)
    assert (first["id"], first["name"], first["group"]) == (second["id"], "run", "fast")
    assert_mirrors([first, second], RunDirectory(tmp_path / "run"))
    assert outcome(tmp_path / "run") == outcome(unbroken)


@pytest.mark.slow
def test_each_member_of_a_sweeps_population_has_its_own_on_wandb(offline, tmp_path):
    settings = SHORT_RUN | {"steps": 400, "pretrain.steps": 0, "log.wandb": True}
    sweep = {"tasks": ["hopper"], "seeds": [0, 1], "population": 2, "settings": settings}
    (tmp_path / "two.yaml").write_text(yaml.safe_dump(sweep))
    launched = offline("-m", "ail", "sweep", "two.yaml", "--workers", 1)
    assert launched.returncode == 0, launched.stderr
    found = sessions(offline)
    assert len({each["id"] for each in found}) == 2
    for each in found:
        assert_mirrors([each], RunDirectory(tmp_path / "runs/two/runs" / each["name"]))
