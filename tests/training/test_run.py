import dataclasses
import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
import yaml

import ail
from ail.agent.device import find_device
from ail.agent.tally import Tally
from ail.config.run import Config
from ail.extend import SAC, component
from ail.kernels import choose
from ail.machine.host import processor
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply
from ail.training import recorder
from ail.training.trainer import Trainer
from tests.helpers import SHORT_RUN, Counter, contents, flat, mlp, outcome
from tests.training.probes import TRUE_REWARD


def short_run(out, **changes):
    return ail.run("hopper", out=out, settings={**SHORT_RUN, **changes})


def test_a_finished_run_holds_its_files_and_no_replay(unbroken):
    assert {path.name for path in unbroken.glob("[!.]*")} == {
        "code.json",
        "config.yaml",
        "curve.png",
        "evaluations.jsonl",
        "metrics.jsonl",
        "policy.npz",
        "result.json",
        "weights.npz",
    }
    assert (unbroken / "curve.png").read_bytes().startswith(b"\x89PNG")
    weights = ail.load_weights(unbroken)
    networks = {"policy", "critic", "target_critic", "discriminator", "log_temperature"}
    assert {name.split("/")[0] for name in weights} == networks
    assert weights["critic/q2/hidden_0/kernel"].shape == (11 + 1 + 3, 16)


def test_the_result_agrees_with_the_logs_and_the_demonstrations(unbroken):
    result = json.loads((unbroken / "result.json").read_text())
    rows = RunDirectory(unbroken).read_log("evaluations")
    assert [row["step"] for row in rows] == [400, 800, 1200, 1205]
    assert list(rows[0]) == ["step", "return", "length", "score", "likeness", "train_seconds"]
    assert (result["format_version"], result["status"], result["steps"]) == (1, "finished", 1205)
    expert = np.mean([episode.rewards.sum() for episode in ail.load_demos(env="hopper")])
    random = result["random_return"]
    assert 10 < random < 25
    scores = [(row["return"] - random) / (expert - random) for row in rows]
    assert [row["score"] for row in rows] == pytest.approx(scores)
    assert result["final_score"] == pytest.approx(scores[-1])
    assert result["average_score"] == pytest.approx(np.mean(scores))
    assert result["final_return"] == rows[-1]["return"]


def test_metrics(unbroken):
    row = RunDirectory(unbroken).read_log("metrics")[2]
    assert (row["step"], row["updates"]) == (600, 500)
    assert row["reward_min"] < row["reward_mean"] < row["reward_max"]
    assert 0 <= row["discriminator_accuracy"] <= 1
    assert {"critic_loss", "policy_loss", "q", "temperature", "episode_length"} < set(row)


def test_a_tally_takes_means_and_extremes():
    tally = Tally.empty(["a", "a_min", "a_max"])
    assert tally.read() == {}
    for value in (-1.0, -4.0, -1.0):
        tally = tally.add(dict.fromkeys(tally.totals, value))
    assert tally.read() == {"a": -2, "a_min": -4, "a_max": -1}


def test_the_stored_settings_are_resolved_and_repeat_the_run(unbroken, tmp_path):
    config = yaml.safe_load((unbroken / "config.yaml").read_text())
    assert list(config["demos"].values()) == ["bundled", 11, 20, 0, True, None, None]
    ail.run("Hopper", preset=unbroken / "config.yaml", out=tmp_path)
    assert outcome(tmp_path) == outcome(unbroken)
    assert (tmp_path / "config.yaml").read_text() == (unbroken / "config.yaml").read_text()


def test_evaluating_logging_and_checkpointing_change_nothing_else(unbroken, tmp_path):
    short_run(tmp_path, **{"eval.every": 170, "log.every": 30, "checkpoint.every": 10**6})
    assert outcome(tmp_path)["weights"] == outcome(unbroken)["weights"]
    assert outcome(tmp_path)["evaluations"][-1] == outcome(unbroken)["evaluations"][-1]


def test_a_finished_run_is_reported_and_left_as_it_is(finished):
    before = contents(finished)
    assert short_run(finished) == RunDirectory(finished).read_result()
    assert contents(finished) == before


def test_other_settings_are_refused_by_name(finished):
    before = contents(finished)
    with pytest.raises(ail.InputError, match=r"learner\.tau was 0\.04 and is now 0\.5"):
        short_run(finished, **{"learner.tau": 0.5})
    with pytest.raises(ail.InputError, match="reward was discriminator and is now constant"):
        short_run(finished, reward="constant")
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["config.yaml", "policy.npz"])
def test_somebody_elses_files_are_not_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine: true")
    with pytest.raises(ail.InputError, match=name):
        short_run(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine: true"}


def test_a_newer_format_is_refused(finished):
    path = finished / "result.json"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(ail.InputError, match=r"format version 99.*Upgrade ail"):
        short_run(finished)


def fail_at(step, monkeypatch):
    advance = Trainer.advance

    def failing(trainer):
        if trainer.step == step:
            raise RuntimeError("the simulator broke")
        advance(trainer)

    monkeypatch.setattr(Trainer, "advance", failing)


@pytest.mark.parametrize("step", [0, 500, 1200])
def test_a_crash_is_marked_failed_and_resumes_exactly(step, unbroken, tmp_path, monkeypatch):
    fail_at(step, monkeypatch)
    with pytest.raises(RuntimeError):
        short_run(tmp_path)
    result = RunDirectory(tmp_path).read_result()
    assert (result.status, result.final_score) == ("failed", None)
    assert "the simulator broke" in result.reason
    monkeypatch.undo()
    with (tmp_path / "metrics.jsonl").open("a") as log:
        log.write('{"step": 12')
    assert short_run(tmp_path).status == "finished"
    assert outcome(tmp_path) == outcome(unbroken)


def test_changed_demonstrations_are_not_resumed(tmp_path, monkeypatch):
    episodes, path = ail.load_demos(env="hopper"), tmp_path / "demos.npz"
    np.savez(path, **flat(episodes[:2]))
    fail_at(0, monkeypatch)
    with pytest.raises(RuntimeError):
        short_run(tmp_path / "run", **{"demos.source": path})
    stored = RunDirectory(tmp_path / "run").read_config()["demos"]
    assert (stored["trajectories"], stored["stride"]) == (2, 1)
    np.savez(path, **flat(episodes[2:4]))
    with pytest.raises(ail.InputError, match="have changed"):
        short_run(tmp_path / "run", **{"demos.source": path})


def test_the_policy_acts_alike_from_raw_observations_in_a_new_process(unbroken):
    observations = ail.load_demos(env="hopper")[0].observations[:50:10]
    script = (
        "import ail, json, sys; print(ail.load_policy(sys.argv[1])(json.load(sys.stdin)).tolist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, unbroken], input=json.dumps(observations.tolist()), text=True
    )
    stored = np.load(unbroken / "policy.npz", allow_pickle=False)
    spread = np.sqrt(stored["normaliser/variance"])
    features = np.clip((observations - stored["normaliser/mean"]) / spread, -5, 5)
    weights = ail.load_weights(unbroken)
    params = {
        layer: {part: weights[f"policy/{layer}/{part}"] for part in ("kernel", "bias")}
        for layer in ("hidden_0", "hidden_1", "output")
    }
    wanted = np.tanh(mlp(params, features, np.zeros((5, 1)))[:, :3])
    np.testing.assert_allclose(json.loads(printed), wanted, atol=1e-5)


def test_a_policy_takes_one_observation_samples_by_key_and_checks_shapes(unbroken):
    policy = ail.load_policy(unbroken / "policy.npz")
    observation, key = ail.make_env("hopper").reset(seed=0)[0], jax.random.key(0)
    assert policy(observation).shape == (3,)
    assert (policy(observation, key) == policy(observation, key)).all()
    assert (policy(observation, key) != policy(observation)).any()
    with pytest.raises(ail.InputError, match=r"has 11 values.*shape \(17,\)"):
        policy(np.zeros(17))
    with pytest.raises(ail.InputError, match="not a policy file"):
        ail.load_policy(unbroken / "weights.npz")


def test_only_the_last_evaluation_plays_every_episode(tmp_path, monkeypatch):
    played, play = [], recorder.play
    monkeypatch.setattr(recorder, "play", lambda *a: played.append(len(a[2])) or play(*a))
    short_run(tmp_path, **{"eval.episodes": 7})
    assert played == [3, 3, 3, 7]


def test_a_checkpoint_of_the_first_release_had_no_lag(tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        fail_at(500, patch)
        with pytest.raises(RuntimeError):
            short_run(tmp_path, policy_lag=1)
    saved = RunDirectory(tmp_path).read_checkpoint()
    del saved.header["hardware"]
    saved.header["format_version"] = 1
    RunDirectory(tmp_path).write_checkpoint(saved)
    short_run(tmp_path, policy_lag=1)
    assert "policy_lag was 0 and is now 1" in caplog.text


def test_a_resume_on_other_hardware_says_so(tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        fail_at(500, patch)
        with pytest.raises(RuntimeError):
            short_run(tmp_path)
    monkeypatch.setattr(recorder, "processor", lambda: "another")
    result = short_run(tmp_path)
    assert "resumes on other hardware or kernels (processor was" in caplog.text
    backend = choose("auto", "auto", "cpu")
    assert (result.kernels, result.instructions) == (backend.kernels, backend.instructions)
    assert (result.precision, result.policy_lag) == ("float32", 0)


def test_a_plug_in_can_draw_from_any_of_jaxs_distributions():
    @component
    class Counting(SAC):
        def update(self, state, batch, key, clock):
            state, metrics = super().update(state, batch, key, clock)
            return state, {**metrics, "count": jax.random.poisson(key, 3.0) / 1}

    config = dataclasses.replace(apply(Config(), TRUE_REWARD), learner=Counting())
    assert "count" in Trainer([config], Counter).members[0].state.tally.totals


@pytest.mark.parametrize("users", [False, True])
def test_compiled_programs_go_to_a_bounded_cache_unless_the_user_has_one(users, tmp_path):
    variables = {name: v for name, v in os.environ.items() if "_CACHE" not in name}
    variables |= {"AIL_CACHE": str(tmp_path / "ail")}
    variables |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "users")} if users else {}
    (ours := tmp_path / "ail/compiled" / processor()).mkdir(parents=True)
    for age, (name, size) in enumerate({"cut": 0, "new": 2**29, "old": 2**29 + 1}.items()):
        with (ours / f"{name}-cache").open("wb") as file:
            file.truncate(size)
        os.utime(ours / f"{name}-cache", (1000 - age, 1000 - age))
    script = (
        "import jax; from ail.agent.device import find_device; jax.numpy.ones(2) + 1\n"
        "find_device('cpu'); jax.config.update('jax_persistent_cache_min_compile_time_secs', 0)\n"
        "jax.jit(jax.numpy.cos)(1.0)"
    )
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", script], env=variables, check=True
    )
    left = {path.name for path in ours.glob("???-cache")}
    assert left == {"new-cache", *["cut-cache", "old-cache"] * users}
    folders = {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("jit_cos*")}
    assert folders == {"users" if users else "ail"}


def test_xla_flags_may_name_a_file(tmp_path, monkeypatch):
    (tmp_path / "flags").write_text("--xla_backend_optimization_level=0\n")
    monkeypatch.setenv("XLA_FLAGS", str(tmp_path / "flags"))
    find_device("auto")
    assert [flag[:13] for flag in os.environ["XLA_FLAGS"].split()] == [
        "--xla_backend",
        "--xla_gpu_det",
    ]
    monkeypatch.setenv("XLA_FLAGS", str(tmp_path / "gone"))
    with pytest.raises(ail.InputError, match="no flag and no text file"):
        find_device("auto")
