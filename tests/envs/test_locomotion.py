import json

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ail
from ail.envs.bodies import BODIES


@pytest.mark.parametrize("task", BODIES)
def test_the_studys_recordings_replay(task, samples):
    (path,) = (samples / "locomotion").glob(f"{task}_*.npz")
    recorded, env = np.load(path), ail.make_env(task)
    hidden, model = BODIES[task].hidden_positions, env.unwrapped.model
    observation_errors, reward_errors = [], []
    names = ("observations", "actions", "rewards", "next_observations")
    for before, action, reward, after in zip(*(recorded[name] for name in names), strict=True):
        qpos, qvel = np.split(before[: model.nq - hidden + model.nv], [model.nq - hidden])
        if np.abs(qvel).max() == BODIES[task].velocity_clip:
            continue  # the true velocity was not recorded
        env.reset(seed=0)
        env.unwrapped.set_state(np.r_[np.zeros(hidden), qpos], qvel)
        observation, replayed, *_ = env.step(action)
        observation_errors.append(np.abs(observation - after).max())
        reward_errors.append(abs(replayed - reward))
    assert len(reward_errors) >= 10
    assert np.median(observation_errors) < 1e-4
    assert np.median(reward_errors) < 1e-3


@pytest.mark.parametrize(
    ("task", "observations", "actions", "bound", "mass"),
    [
        ("Hopper", 11, 3, 1, 15.265),
        ("HALFCHEETAH", 17, 6, 1, 14.0),
        ("walker2d", 17, 6, 1, 22.698),
        ("ant", 111, 8, 1, 0.879),
        ("humanoid", 376, 17, 0.4, 39.646),
    ],
)
def test_sizes_bounds_and_masses(task, observations, actions, bound, mass):
    env = ail.make_env(task)
    assert env.reset(seed=0)[0].shape == (observations,)
    np.testing.assert_allclose(env.action_space.high, np.full(actions, bound))
    np.testing.assert_allclose(env.action_space.low, np.full(actions, -bound))
    assert env.unwrapped.model.body_mass.sum() == pytest.approx(mass, abs=5e-4)


@pytest.mark.filterwarnings("ignore:.*Box observation space")
@pytest.mark.parametrize("task", BODIES)
def test_keeps_gymnasiums_contract(task):
    check_env(ail.make_env(task), skip_render_check=True)


@pytest.mark.parametrize(
    ("task", "position", "standing", "fallen"),
    [
        ("hopper", 1, 0.71, 0.69),
        ("hopper", 2, -0.19, -0.21),
        ("hopper", 3, 99, 101),
        ("walker2d", 1, 0.81, 0.79),
        ("walker2d", 1, 1.99, 2.01),
        ("walker2d", 2, 0.99, 1.01),
        ("ant", 2, 0.2, 0.19),
        ("ant", 2, 1.0, 1.01),
        ("ant", 7, 0, np.nan),
        ("humanoid", 2, 1.0, 0.99),
        ("humanoid", 2, 2.0, 2.01),
    ],
)
def test_where_a_task_terminates(task, position, standing, fallen):
    model = ail.make_env(task).model
    qpos, qvel = model.qpos0.copy(), np.zeros(model.nv)
    qpos[position] = standing
    assert BODIES[task].stands(qpos, qvel)
    qpos[position] = fallen
    assert not BODIES[task].stands(qpos, qvel)


def test_the_terminating_step_earns_the_alive_bonus():
    env = ail.make_env("hopper")
    env.reset(seed=0)
    terminated = False
    while not terminated:
        before = env.data.qpos[0]
        _, reward, terminated, _, _ = env.step(np.ones(3))
    assert reward == pytest.approx((env.data.qpos[0] - before) / 0.008 + 1 - 0.003)


def test_an_episode_is_cut_at_1000_steps():
    env = ail.make_env("halfcheetah")
    env.reset(seed=0)
    ends = [env.step(np.zeros(6))[2:4] for _ in range(1000)]
    assert ends == [(False, False)] * 999 + [(False, True)]


@pytest.mark.parametrize("task", BODIES)
def test_a_snapshot_is_exact_through_json_and_resets(task):
    def play(env):
        seen = []
        for action in np.random.default_rng(1).uniform(-0.4, 0.4, (30, *env.action_space.shape)):
            seen.append(np.hstack(env.step(action)[:4]))
        return np.hstack([*seen, env.reset()[0]])

    env, other = ail.make_env(task), ail.make_env(task)
    env.reset(seed=3)
    for _ in range(25):
        env.step(env.action_space.high / 2)
    other.restore(json.loads(json.dumps(env.snapshot())))
    np.testing.assert_array_equal(play(other), play(env))


def test_an_action_of_the_wrong_shape_is_not_broadcast():
    with pytest.raises(ValueError, match=r"shape \(3,\), not \(1,\)"):
        ail.make_env("hopper").step(np.zeros(1))
