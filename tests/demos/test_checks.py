import dataclasses

import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.envs.rollout import roll_out
from ail.training.setup import Preparer
from tests.helpers import flat


def checked(source, env, capsys, *flags):
    code = main(["demos", "check", str(source), "--env", env, *flags])
    lines = capsys.readouterr().out.splitlines()
    assert ("does not fit" in lines[-1]) == (code == 1)
    problems = [line.split()[1] for line in lines if line.startswith("PROBLEM")]
    assert bool(problems) == (code == 1)
    return problems, "\n".join(lines)


@pytest.mark.parametrize(
    ("name", "env", "problems", "said"),
    [
        ("d4rl/hopper_medium-v2.hdf5", "hopper", [], "100% of 761"),
        ("d4rl/halfcheetah_medium-v2.hdf5", "halfcheetah", [], "100% of 2,000"),
        ("d4rl/ant_medium-v2.hdf5", "ant", [], "fits ant"),
        ("d4rl/ant_medium.hdf5", "ant", ["values", "episodes"], "contact forces"),
        ("d4rl/hopper_medium-v2.hdf5", "Hopper-v5", ["physics"], "the task's version"),
        ("berkeley/Hopper-v4.npz", "hopper", ["physics"], "perhaps Hopper-v5"),
        ("berkeley/HalfCheetah-v4.npz", "halfcheetah", ["physics"], "perhaps HalfCheetah-v5"),
        ("berkeley/Ant-v4.npz", "ant", ["shapes"], "ant has (111,)"),
        ("berkeley/Ant-v4.npz", "Ant-v4", [], "clips them"),
        ("npz/imitation_pendulum.npz", "Pendulum-v1", [], "100% of 2,000"),
        ("d4rl/door-expert-v1.hdf5", "door", [], "2 of 2 episodes start to replay"),
    ],
)
def test_real_files(name, env, problems, said, samples, capsys):
    found, printed = checked(samples / name, env, capsys)
    assert found == problems
    assert said in printed


@pytest.fixture(scope="module")
def hops():
    """Three short episodes that terminate."""
    runs = roll_out(lambda: ail.make_env("hopper"), lambda seen: np.sin(seen[:, 5:8] * 9), range(3))
    return flat([run.to_episode() for run in runs])


@pytest.mark.parametrize(
    ("change", "problems"),
    [
        (lambda c: {}, []),
        (lambda c: {"actions": c["actions"] * 0.4}, ["episodes", "physics", "actions"]),
        (lambda c: {"actions": c["actions"] * 50}, ["physics", "actions"]),
        (lambda c: {"actions": c["actions"] * np.nan}, ["values"]),
        (lambda c: {"terminals": c["timeouts"], "timeouts": c["terminals"]}, ["episodes"]),
    ],
)
def test_each_fault_is_named(change, problems, hops, tmp_path, capsys):
    np.savez(tmp_path / "a.npz", **hops | change(hops))
    assert checked(tmp_path / "a.npz", "hopper", capsys)[0] == problems


def test_an_episode_past_the_limit_is_cut_at_its_reset(tmp_path, capsys):
    episodes = ail.load_demos(env="halfcheetah")[:2]
    columns = flat(episodes)
    del columns["next_observations"]
    np.savez(tmp_path / "a.npz", **columns | {"timeouts": columns["terminals"]})
    assert checked(tmp_path / "a.npz", "halfcheetah", capsys)[0] == []
    assert checked(tmp_path / "a.npz", "halfcheetah", capsys, "--set=time_limit=9")[0] == [
        "episodes"
    ]

    del columns["timeouts"]
    for found, wanted in zip(ail.load_demos(columns, "halfcheetah"), episodes, strict=True):
        np.testing.assert_array_equal(found.observations, wanted.observations[:-1])
        assert found.total_reward == pytest.approx(wanted.total_reward)


def test_the_task_tells_a_termination_from_a_recording_that_stopped(hops, caplog):
    stop = np.flatnonzero(hops["terminals"])[1] + 4
    columns = {name: hops[name][:stop] for name in ("observations", "actions", "next_observations")}
    assert [episode.terminated for episode in ail.load_demos(columns, "hopper")] == [
        True,
        True,
        False,
    ]
    assert "Going by hopper, 2 of its 3 episodes terminate" in caplog.text


def test_other_gravity_shows_before_training(caplog, tmp_path, capsys):
    runs = roll_out(lambda: ail.make_env("Pendulum-v1", g=5), lambda seen: 2 * seen[:, :1], [0])
    np.savez(tmp_path / "a.npz", **flat([run.to_episode() for run in runs]))
    assert not checked(tmp_path / "a.npz", "Pendulum-v1", capsys, "--set=env_kwargs.g=5")[0]
    ail.load_demos(tmp_path / "a.npz", "Pendulum-v1")
    assert "DOES NOT FIT, physics" in caplog.text


def test_rewards_of_another_scale_give_no_score(tmp_path, caplog):
    episode = ail.load_demos(env="hopper")[0]
    np.savez(
        tmp_path / "a.npz", **flat([dataclasses.replace(episode, rewards=episode.rewards / 2)])
    )
    changes = {"demos.source": tmp_path / "a.npz"}
    assert Preparer()(build_config("hopper", "fast", [changes])).score_scale.expert_return is None
    assert "recorded rewards are not the task's" in caplog.text
    changes["demos.expert_return"] = 3000
    assert Preparer()(build_config("hopper", "fast", [changes])).score_scale.expert_return == 3000
