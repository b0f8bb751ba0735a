import contextlib

import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail.agent.health import Health, in_order
from ail.cli.main import main
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory, Trial
from tests.helpers import SHORT_RUN, contents, outcome, short_command

FAULTY = """
import jax.numpy as jnp
from ail.extend import SAC, component, setting

@component
class Faulty(SAC):
    offset: float = setting(0.0, "Under the root.", traced=True)

    def critic_loss(self, params, state, batch, key):
        loss, metrics = super().critic_loss(params, state, batch, key)
        left = jnp.minimum(1.0, 350.0 - state.critic.adam[0].count) + self.offset
        loss += jnp.sqrt(left + 0 * loss)
        return loss, {**metrics, "critic_loss": loss}
"""


def first_of(metrics, networks):
    watched = in_order(metrics, networks)
    health = Health(jnp.int32(-1), tuple(watched)).after(watched)
    later = health.after(dict.fromkeys(watched, np.nan))
    assert later.first == max(health.first, 0)
    return health.names[health.first] if health.first >= 0 else None


def test_a_network_is_blamed_before_the_metrics_that_it_spoils():
    metrics = {"critic_loss": 1.0, "q": 1.0, "policy_loss": 1.0}
    networks = {"policy": {"w": jnp.ones(2)}, "critic": {"w": jnp.ones(2)}}
    spoilt = {name: {"w": jnp.full(2, np.nan)} for name in networks}
    assert first_of(metrics, networks) is None
    assert first_of(metrics | {"policy_loss": np.nan}, spoilt) == "the critic network"
    assert first_of(dict.fromkeys(metrics, np.inf), spoilt) == "critic_loss"


@pytest.fixture
def faulty(own_modules):
    (own_modules / "faulty.py").write_text(FAULTY)
    return lambda offset: short_command(
        "run", learner="faulty:Faulty", **{"learner.offset": offset}
    )


@pytest.mark.parametrize(("offset", "culprit"), [(0.5, "critic_loss"), (0, "the critic network")])
def test_divergence_names_its_start_and_keeps_what_came_before(offset, culprit, faulty, capsys):
    assert main(faulty(offset)) == 1
    assert f"Diverged at step 460: {culprit} was the first" in capsys.readouterr().err
    run = RunDirectory("run")
    rows, saved = run.read_log("metrics"), run.read_checkpoint()
    assert [(row["step"], row["q"] is None) for row in rows] == [(200, 0), (400, 0), (460, 1)]
    assert saved.header["step"] == 300
    assert all(np.isfinite(a).all() for name, a in saved.arrays.items() if "learner" in name)
    before = contents(run.path)
    assert main(faulty(offset)) == 1
    assert contents(run.path) == before


@pytest.mark.slow
@pytest.mark.parametrize(("offset", "words"), [(0.5, "this line made"), (0, "the gradient of")])
def test_debug_finds_the_users_line_and_leaves_the_run_alone(offset, words, faulty, capsys):
    assert main(faulty(offset)) == 1
    before = contents(RunDirectory("run").path)
    assert main([*faulty(offset), "--debug"]) == 1
    *_, place, line = capsys.readouterr().err.splitlines()
    assert f"faulty.py, line 12, in critic_loss: {words}" in place
    assert line.strip() == "loss += jnp.sqrt(left + 0 * loss)"
    assert contents(RunDirectory("run").path) == before


def test_debugging_spares_the_checkpoint_and_adds_no_run_to_wandb(faulty, monkeypatch, capsys):
    opened, command = [], [*faulty(0.5), "--set", "log.wandb=true"]
    monkeypatch.setattr("ail.training.recorder.WandbRun", lambda run: opened.append(run.path.name))
    monkeypatch.setattr("ail.training.loop.stopping_at_nan", contextlib.nullcontext)
    assert main([*command, "--overwrite"]) == 1
    assert "with --debug in place of --overwrite" in capsys.readouterr().err
    assert main([*command, "--debug"]) == 1
    assert opened == ["run"]


@pytest.mark.slow
def test_debug_raises_no_false_alarm(tmp_path):
    short = {"steps": 30, "replay.start": 20, "pretrain.steps": 2, "combined_updates": 2}
    assert ail.run("hopper", out=tmp_path, settings=SHORT_RUN | short, debug=True).steps == 30


def test_overwrite_starts_afresh_and_spares_other_files(finished, unbroken):
    (finished / "notes.txt").write_text("mine")
    (finished / "checkpoint.npz").write_text("damaged")
    assert main([*short_command(finished, seed=1), "--overwrite"]) == 0
    assert outcome(finished) != outcome(unbroken)
    assert main([*short_command(finished), "--overwrite"]) == 0
    assert outcome(finished) == outcome(unbroken)
    assert (finished / "notes.txt").read_text() == "mine"


def test_overwrite_removes_nothing_if_the_new_run_is_refused(finished, unbroken, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("mine: true")
    before = contents(tmp_path)
    for command, message in [
        (short_command(finished, start_from=finished), "would remove the run that start_from"),
        (short_command(finished, start_from=unbroken, **{"reward.width": 3}), "that run's sizes"),
        (short_command(tmp_path), "not a config file of ail's"),
    ]:
        assert main([*command, "--overwrite"]) == 2
        assert message in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_sweeps_run_is_not_made_into_another(finished, tmp_path, capsys):
    sweep, planned = SweepDirectory(tmp_path / "sweep"), PlannedRun(0, "hopper", 0)
    (path := sweep.run(planned).path).parent.mkdir(parents=True)
    sweep.write_plan(Plan({}, {}, [Trial("fast", {})], [[planned]]))
    finished.rename(path)
    before = contents(sweep.path)
    for command in (
        [*short_command(path, **{"learner.discount": 0.5}), "--overwrite"],
        short_command(path, steps=2000),
    ):
        assert main(command) == 2
        assert "is a run of the sweep" in capsys.readouterr().err
    assert main(["run", "--env=hopper", f"--preset={path}/config.yaml", f"--out={path}"]) == 0
    assert contents(sweep.path) == before


def test_a_picture_that_fails_costs_no_result(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("ail.analysis.curve.draw_curve", lambda *_: 1 / 0)
    assert ail.run("hopper", out=tmp_path, settings=SHORT_RUN).status == "finished"
    assert "could not be drawn" in caplog.text
