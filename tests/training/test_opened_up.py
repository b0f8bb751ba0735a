"""A finished run's weights, reward and policy, used outside it."""

import ctypes.util
import functools
import subprocess
import sys
from unittest import mock

import acme
import flax.linen as nn
import jax
import numpy as np
import pytest
from acme.utils import loggers
from flax.traverse_util import unflatten_dict
from gymnasium.wrappers import RescaleAction
from PIL import Image

import ail
from ail import weights
from ail.acme import Actor, make_environment, play
from ail.cli.main import main
from ail.config.presets import build_config
from ail.envs.maker import EnvMaker
from ail.envs.rollout import roll_out
from ail.runs.directory import RunDirectory
from ail.saved.warm_start import load_inheritance
from ail.training.setup import Preparer
from tests.helpers import SHORT_RUN, both_q, mlp


def test_weights_of_any_module_by_name_and_pattern():
    module, inputs = nn.GRUCell(2), (np.zeros(2), np.zeros(3))
    target, online = (module.init(jax.random.key(seed), *inputs)["params"] for seed in (0, 1))
    assert list(weights.get(target, "ir")) == ["ir/bias", "ir/kernel"]
    filled = weights.set(target, {"i?/bias": 2, "hr/kernel": np.eye(2)})
    assert (filled["iz"]["bias"].tolist(), filled["hr"]["kernel"][0].tolist()) == ([2, 2], [1, 0])
    assert not target["iz"]["bias"].any()
    moved = weights.soft_update(target, online, 0.25, "h*")
    wanted = 0.75 * target["hz"]["kernel"] + 0.25 * online["hz"]["kernel"]
    np.testing.assert_allclose(moved["hz"]["kernel"], wanted)
    np.testing.assert_array_equal(moved["iz"]["kernel"], target["iz"]["kernel"])
    with pytest.raises(ail.InputError, match=r"no weight is named 'ir/kernal'.* ir/kernel"):
        weights.get(target, "ir/kernal")
    with pytest.raises(ail.InputError, match=r"ir/kernel has shape \(3, 2\)"):
        weights.set(target, {"ir/kernel": np.zeros(2)})
    with pytest.raises(ail.InputError, match="a number or an array, not None"):
        weights.set(target, {"ir/kernel": None})
    with pytest.raises(ail.InputError, match=r"only one .* has hn/bias"):
        weights.soft_update(target, {**online, "hn": {"kernel": online["hn"]["kernel"]}}, 0.5)


def test_the_listing_gives_each_distance_from_a_twin(unbroken, capsys):
    assert main(["weights", str(unbroken)]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()[1:]}
    stored, name = ail.load_weights(unbroken), "critic/q1/hidden_0/kernel"
    assert list(lines) == list(stored)
    assert lines[name].endswith(f"{np.linalg.norm(stored[name] - stored['target_' + name]):.3g}")
    assert main(["weights", str(unbroken / "nowhere")]) == 2


def nested(run, network):
    return unflatten_dict(ail.load_weights(run), sep="/")[network]


def features(run, observations):
    stored = np.load(run / "policy.npz")
    spread = np.sqrt(stored["normaliser/variance"])
    return np.pad(
        np.clip((observations - stored["normaliser/mean"]) / spread, -5, 5), [(0, 0), (0, 1)]
    )


@pytest.fixture(scope="module")
def hop():
    episode = ail.load_demos(env="hopper")[0]
    return episode.observations[:4], episode.actions[:4], episode.observations[1:5]


@pytest.mark.parametrize("name", ["critic", "target_critic"])
def test_a_network_is_applied_with_either_set_of_weights(name, unbroken, hop):
    wanted = both_q(nested(unbroken, name), features(unbroken, hop[0]), hop[1])
    np.testing.assert_allclose(ail.load_network(unbroken, name)(*hop[:2]), wanted, atol=1e-4)
    edited = weights.set(ail.load_weights(unbroken), {"*critic/*/output": 0})
    assert not ail.load_network(unbroken, name, edited)(*hop[:2]).any()


def test_edited_weights_are_saved_as_a_folder_that_opens_like_a_run(unbroken, hop, tmp_path):
    stored, name = ail.load_weights(unbroken), "critic/q1/hidden_0/kernel"
    edited = weights.update_targets(weights.set(stored, {"policy/output": 0}), 0.25)
    ail.save_weights(unbroken, edited, tmp_path)
    np.testing.assert_allclose(
        ail.load_weights(tmp_path)["target_" + name],
        0.75 * stored["target_" + name] + 0.25 * stored[name],
    )
    assert not ail.load_policy(tmp_path)(hop[0]).any()
    assert ail.load_reward(tmp_path)(*hop).tolist() == ail.load_reward(unbroken)(*hop).tolist()
    with pytest.raises(ail.InputError, match="exists already"):
        ail.save_weights(unbroken, {}, tmp_path)
    with pytest.raises(ail.InputError, match="weights of save_weights"):
        ail.run("hopper", out=tmp_path, settings=SHORT_RUN)


def test_calls_of_the_wrong_shape_are_refused(unbroken, hop):
    critic, reward = ail.load_network(unbroken, "critic"), ail.load_reward(unbroken)
    seen, taken, later = hop
    calls = {
        "and actions": lambda: critic(seen),
        r"\(4, 3\), not \(4, 1\)": lambda: critic(seen, taken[:, :1]),
        r"\(4, 3\), not \(3, 4\)": lambda: reward(seen, taken.T, later),
        "`terminated` of shape": lambda: reward(*hop, [True, False]),
        "no weight is named": lambda: ail.load_network(unbroken, "critic", {"critik/q1": 0}),
        "a method `write": lambda: ail.run("hopper", logger=print),
        "set reward.frozen=RUN": lambda: ail.run("hopper", "frozen"),
    }
    for message, call in calls.items():
        with pytest.raises(ail.InputError, match=message):
            call()


def test_a_run_starts_from_anothers_weights(unbroken, tmp_path):
    settings = SHORT_RUN | {"steps": 0, "start_from": unbroken}
    new = ail.run("hopper", seed=3, out=tmp_path / "a", settings=settings).directory
    for name, array in ail.load_weights(unbroken).items():
        np.testing.assert_allclose(ail.load_weights(new)[name], array, rtol=0.02)
    seen = np.linspace(0, 1, 11)
    assert (ail.load_policy(new)(seen) == ail.load_policy(unbroken)(seen)).all()
    with pytest.raises(ail.InputError, match=r"policy/hidden_0/bias is \(16,\) .* \(8,\) in this"):
        ail.run("hopper", out=tmp_path / "b", settings=settings | {"learner.policy_width": 8})
    with pytest.raises(ail.InputError, match=r"learner\.activation is relu in the run"):
        ail.run("hopper", out=tmp_path / "b", settings=settings | {"learner.activation": "tanh"})
    with pytest.raises(ail.InputError, match="same bounds"):
        ail.run(
            lambda: RescaleAction(ail.make_env("hopper"), np.float32(0), np.float32(1)),
            demos=ail.load_demos(env="hopper")[:1],
            out=tmp_path / "b",
            settings=settings,
        )
    assert not (tmp_path / "b/config.yaml").exists()


def test_a_head_start_or_another_torso_does_not_pass_for_the_benchmark(unbroken):
    warm = Preparer()(build_config("hopper", "best", [{"start_from": unbroken}])).config
    assert (warm.method, warm.protocol) == ("best+warm_start", None)
    heavy = Preparer()(build_config("hopper", "best", [{"env_kwargs.torso_mass": 2}]))
    assert (heavy.config.protocol, heavy.score_scale.expert_return) == (None, None)


def test_a_setting_that_a_frozen_reward_overrules_is_named(unbroken, tmp_path, caplog, capsys):
    changes = {"reward.frozen": unbroken, "reward.function": "gail", "observations.clip": 3}
    load_inheritance(build_config("hopper", "frozen", [changes]))
    assert "observations.clip" in caplog.text
    assert "reward.function" in caplog.text
    sweep = tmp_path / "sweep.yaml"
    sweep.write_text(
        f"methods: [frozen]\ntasks: [hopper]\nsettings: {{reward.frozen: {unbroken}}}\n"
        "space: {reward.clip: [1, 2]}"
    )
    assert main(["sweep", str(sweep), "--dry-run"]) == 2
    assert "drawing it would change nothing" in capsys.readouterr().err


def test_the_reward_is_the_discriminators_on_raw_transitions(unbroken, hop, capsys):
    reward, network = ail.load_reward(unbroken), nested(unbroken, "discriminator")
    wanted = mlp(network, features(unbroken, hop[0]), hop[1])[:, 0]
    np.testing.assert_allclose(reward(*hop), wanted, atol=1e-4)
    assert reward(*(part[0] for part in hop)) == pytest.approx(wanted[0], abs=1e-4)
    absorbed = mlp(network, 10 * np.eye(12)[-1], np.zeros(3))[0]
    assert reward.after_fall == pytest.approx(absorbed * 49, rel=1e-3)

    env, terminated = reward.wrap(ail.make_env("hopper")), False
    later = env.reset(seed=0)[0]
    while not terminated:
        seen, (later, given, terminated, _, info) = later, env.step(np.ones(3))
        assert given == pytest.approx(
            reward(seen, np.ones(3), later, terminated) + terminated * reward.after_fall
        )
    assert "true_reward" in info

    parts = [(np.r_[hop[0], hop[2][-1:]], hop[1], wanted), (hop[0][:2], hop[1][:1], wanted[:1])]
    episodes = [ail.Episode(seen, taken, -3 * rewards) for seen, taken, rewards in parts]
    assert reward.correlation(episodes) == pytest.approx((-1, -1), abs=1e-3)
    assert main(["reward", str(unbroken), "--episodes", "3"]) == 0
    assert "returns of 3 episodes" in capsys.readouterr().out


def test_a_fresh_learner_trains_on_a_frozen_reward_with_a_heavier_torso(unbroken, hop, tmp_path):
    changes = {
        "steps": 300,
        "pretrain.steps": 0,
        "reward.frozen": unbroken,
        "log.tensorboard": True,
    }
    logger, heavy = loggers.InMemoryLogger(), {"torso_mass": 2}
    ail.run(
        "hopper",
        "frozen",
        out=tmp_path,
        env_kwargs=heavy,
        settings=SHORT_RUN | changes,
        logger=logger,
    )
    np.testing.assert_array_equal(ail.load_reward(tmp_path)(*hop), ail.load_reward(unbroken)(*hop))
    masses = ail.load_policy(tmp_path).make_env().model.body_mass[1:]
    np.testing.assert_allclose(masses / ail.make_env("hopper").model.body_mass[1:], [2, 1, 1, 1])

    run = RunDirectory(tmp_path)
    assert [row["train/q"] for row in logger.data[:2]] == [
        row["q"] for row in run.read_log("metrics")
    ]
    assert logger.data[-1]["eval/return"] == run.read_result().final_return
    assert len({tuple(row) for row in logger.data}) == 1  # or Acme's CSV would lose columns
    (events,) = run.tensorboard_path.iterdir()
    assert events.read_bytes().count(b"train/critic_loss") == 2


def test_acmes_loop_and_the_batched_evaluation_agree():
    policy = ail.load_policy("bundled", env="hopper")
    alone = [run.total_reward for run in play(policy, policy.make_env(), [4, 5])]
    assert alone == [run.total_reward for run in roll_out(policy.make_env, policy, [4, 5])]

    env, actor = make_environment("hopper", seed=4), Actor(policy)
    assert acme.make_environment_spec(env).actions.maximum.tolist() == [1, 1, 1]
    loop = acme.EnvironmentLoop(env, actor, logger=loggers.NoOpLogger())
    assert loop.run_episode()["episode_return"] == pytest.approx(alone[0])
    assert actor.get_variables(["policy"])[0].keys() == policy.params.keys()


@pytest.mark.slow
def test_a_dm_env_environment_keeps_terminations_apart_from_time_limits_and_trains(tmp_path):
    for name, terminates in ("hopper", True), ("Pendulum-v1", False):
        env, ends = ail.make_env(functools.partial(make_environment, name)), (False, False)
        env.reset()
        while not any(ends):
            ends = env.step(np.zeros(env.action_space.shape))[2:4]
        assert ends == (terminates, not terminates)
    settings = SHORT_RUN | {"steps": 200, "pretrain.steps": 0}
    demos = ail.load_demos(env="hopper")[:1]
    result = ail.run(
        lambda: make_environment("hopper"), demos=demos, out=tmp_path, settings=settings
    )
    assert result.final_score is not None


def test_a_seed_fixed_in_a_dm_env_factory_is_overruled_or_refused(caplog):
    seeded = functools.partial(make_environment, "hopper", seed=0)
    first, second = (ail.make_env(seeded).reset(seed=seed)[0] for seed in (1, 2))
    assert (first != second).any()
    EnvMaker.of(seeded).tried()
    assert not caplog.text
    with pytest.raises(ail.InputError, match="would repeat one episode"):
        EnvMaker.of(lambda: mock.Mock(wraps=seeded())).tried()  # anyone else's takes no seed


@pytest.mark.slow
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")
def test_a_video_shows_both_sides_moving(unbroken, tmp_path):
    for name in ("a.gif", "a.mp4"):
        flags = ["--out", tmp_path / name, "--seconds", "0.4", "--size", "64"]
        subprocess.run([sys.executable, "-m", "ail", "video", unbroken, *flags], check=True)
    assert b"ftyp" in (tmp_path / "a.mp4").read_bytes()[:12]
    with Image.open(tmp_path / "a.gif") as film:
        first = np.array(film.convert("RGB"))
        film.seek(film.n_frames - 1)
        moved = first != np.array(film.convert("RGB"))
    assert moved.shape == (64, 128, 3)
    assert moved[:, :64].any()
    assert moved[:, 64:].any()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a renderer")
def test_with_no_renderer_a_video_says_what_to_install(unbroken, monkeypatch, capsys):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    assert main(["video", str(unbroken)]) == 2
    assert "libosmesa6" in capsys.readouterr().err


def test_the_frozen_preset_takes_the_sources_normaliser_without_a_notice(unbroken, caplog):
    found = load_inheritance(build_config("hopper", "frozen", [{"reward.frozen": unbroken}]))
    assert found.settings["observations"].normalisation == "fixed"
    assert "observations.normalisation" not in caplog.text
