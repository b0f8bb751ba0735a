import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.cli import standings
from ail.cli.main import main
from ail.envs.bodies import BODIES
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Trial
from ail.sweeps.status import Standing
from tests.helpers import contents, flat, make_episode, short_command

TINY = ["--set", "eval.episodes=1", "--set", "replay.start=20", "--set", "eval.every=100"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: COMMAND"),
        ("run", "required: --env"),
        ("run --env hoper", "unknown task 'hoper'. Did you mean 'hopper'?"),
        ("run --env hopper --preset fats", "unknown preset 'fats'. Did you mean 'fast'?"),
        ("run --env hopper --preset mine.yaml", "cannot read mine.yaml"),
        ("run --env hopper --set eval.evry=3", "Did you mean 'eval.every'?"),
        ("run --env hopper --steps -5", "steps must be at least 0"),
        ("run --env hopper --seed one", "seed must be a whole number"),
        ("run --env hopper --set env=ant", "Name it with --env"),
        ("run --env hopper --set device=tpu", "device is tpu, but JAX finds none"),
        ("run --env hopper --set demos.trajectories=26", "has only 25 episodes"),
        ("run --env hopper --set replay.capacity=3", "replay.capacity must be at least"),
        ("run --env hopper --set observations.columns=12", "at most 11"),
        ("run --env hopper --set replay.policy_per_expert=999", "leaves no expert row"),
        ("run --env hopper --set reward=task", "carry no reward"),
        ("run --env hopper --demos none", "demonstrations are needed for the discriminator"),
        ("run --env hopper --preset sqil --set learner=ppo", "sqil rewards only the expert's"),
        ("run --env hopper --preset gail --set learner.minibatches=9999", "cannot make 9999"),
        ("run --env hopper --demos missing.npz", "no demonstrations at 'missing.npz'"),
        ("run --env hopper --demos nan.npz", "actions hold NaN"),
        ("run --env hopper --demos cut.npz", "cut.npz is missing, cut short"),
        ("run --env ant --demos good.npz", "but ant has (111,) and (8,)"),
        ("run --env hopper --out good.npz", "cannot write good.npz"),
        ("eval nowhere", "there is no policy at nowhere"),
        ("eval bundled", "Name one with --env"),
        ("eval bundled --env hoper", "Did you mean 'hopper'?"),
        ("eval nowhere --episodes 0", "--episodes must be at least 1"),
        ("demos record nowhere --out good.npz", "already exists"),
        ("demos info cut.npz", "cut.npz is missing, cut short"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(command, message, tmp_path, capsys):
    columns = flat([make_episode(20, terminated=True)])
    np.savez("good.npz", **columns)
    np.savez("nan.npz", **{**columns, "actions": columns["actions"] * np.nan})
    Path("cut.npz").write_bytes(Path("good.npz").read_bytes()[:-200])
    before = (contents(tmp_path), sorted(tmp_path.iterdir()))
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert (contents(tmp_path), sorted(tmp_path.iterdir())) == before


def test_a_run_shows_its_scores_and_closes_with_where_things_are(unbroken, tmp_path, capsys):
    assert main(short_command(tmp_path)) == 0
    printed, result = capsys.readouterr(), RunDirectory(unbroken).read_result()
    score = f"score {result.final_score:z.2f} (return {result.final_return:,.0f})"
    assert printed.err.count("score") == 4
    assert printed.out.startswith(f"Finished with {score} after 1,205 steps")
    assert f"Likeness to the demonstrations: {result.final_likeness:.2f}" in printed.out
    assert (printed.err.count("  likeness 0."), "may have failed" in printed.err) == (4, True)
    assert printed.out.endswith(f"{tmp_path}\n")


@pytest.mark.parametrize("key", ["learner.learning_rate", "pretrain.learning_rate"])
def test_a_run_that_goes_non_finite_is_marked_diverged(key, tmp_path, capsys):
    for _ in range(2):
        assert main(short_command(tmp_path, **{key: 1e30})) == 1
        assert "Diverged at step" in capsys.readouterr().err
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["status"], result["final_score"]) == ("diverged", None)
    assert result["steps"] <= 200
    # The last good checkpoint is the one after pretraining, if that went well.
    assert (tmp_path / "checkpoint.npz").exists() == (key == "learner.learning_rate")


def test_runs_with_other_settings_get_other_default_directories():
    command = "run --env hopper --preset bc --set eval.episodes=1 --set pretrain.steps=10"
    for sharpness in "121":
        assert (
            main([*command.split(), "--set=reward=pwil", f"--set=reward.sharpness={sharpness}"])
            == 0
        )
    first, _ = Path("runs").glob("hopper-bc+pwil-seed0-*")
    assert {row["step"] for row in RunDirectory(first).read_log("evaluations")} == {0}


def test_an_expert_is_trained_evaluated_and_recorded(capsys):
    assert main(["expert", "--env", "hopper", "--steps", "40", "--out", "expert", *TINY]) == 0
    assert "Finished with return" in capsys.readouterr().out
    assert not any(name.startswith("discriminator") for name in ail.load_weights("expert"))

    assert main(["eval", "expert", "--episodes", "3"]) == 0
    assert "hopper at step 40: return" in capsys.readouterr().out
    for out, seed in (("a", "0"), ("b", "0"), ("c", "1")):
        assert (
            main(["demos", "record", "expert", "--episodes", "3", "--seed", seed, "--out", out])
            == 0
        )
    a, b, c = ([episode.digest for episode in ail.load_demos(out, "hopper")] for out in "abc")
    assert a == b
    assert len({*a, *c}) == 6
    episode = ail.load_demos("a")[0]
    assert (
        np.abs(episode.actions - ail.load_policy("expert")(episode.observations[:-1])).max() > 0.1
    )


def test_info(capsys):
    episodes = [make_episode(10, terminated=True), make_episode(30, seed=1)]
    np.savez("demos.npz", **{**flat(episodes), "rewards": np.full(40, 2.0)})
    assert main(["demos", "info", "demos.npz"]) == 0
    printed = capsys.readouterr().out
    assert "2, of which 1 terminate" in printed
    assert "mean 40.0, standard deviation 20.0, from 20 to 60" in printed


@pytest.mark.slow
@pytest.mark.parametrize("task", BODIES)
def test_runs_on_the_studys_recordings_which_are_too_short_to_score(task, samples, capsys):
    (folder,) = (samples / "tfds/tfrecord/locomotion").glob(f"{task}_*")
    flags = ["--demos", str(folder), "--steps", "60", "--set", "pretrain.steps=0", "--out", "run"]
    assert main(["run", "--env", task, *flags, *TINY]) == 0
    assert "note: the score is left empty" in capsys.readouterr().err
    result = RunDirectory("run").read_result()
    assert result.final_score is None
    assert np.isfinite(result.final_return)


def test_help_and_reading_weights_start_no_backend(unbroken):
    script = f"""
import contextlib, sys, ail
from ail.cli.main import main
with contextlib.suppress(SystemExit):
    main(["--help"])
assert ail.load_weights({str(unbroken)!r})
print(sorted({{"jax", "mujoco", "tensorflow_datasets", "matplotlib"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("\n[]\n")


def test_eval_can_sample_its_actions_and_then_repeats_from_its_seed(unbroken, capsys):
    said = []
    for flags in ([], ["--sample"], ["--sample"]):
        assert main(["eval", str(unbroken), "--episodes", "3", *flags]) == 0
        said.append(capsys.readouterr().out)
    assert said[0] != said[1] == said[2]


@pytest.mark.parametrize(("earned", "shown"), [(0.98, "0.98"), (3384.2, "3,384")])
def test_a_sweeps_ranking_keeps_the_decimals_of_a_small_return(earned, shown):
    table = standings._table([Standing(0, Trial("fast", {}), 1, 1, 0, 1.0, 1.0, earned)], 1)
    assert list(table.columns[3].cells) == [shown]
