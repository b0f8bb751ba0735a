import numpy as np
import pytest
import tensorflow_datasets as tfds

import ail
from ail.agent.keys import Purpose, keys_at
from ail.cli.main import main
from ail.demos.sources import BUNDLE_DIR, bundled_expert
from ail.envs.bodies import BODIES

LEAST_RETURNS = {
    "hopper": 2800,
    "halfcheetah": 8000,
    "walker2d": 4000,
    "ant": 4500,
    "humanoid": 6000,
}


@pytest.mark.parametrize("task", BODIES)
def test_a_bundle_is_an_experts(task):
    episodes = ail.load_demos("bundled", env=task)
    assert len(episodes) == (11 if task == "humanoid" else 25)
    assert np.mean([episode.total_reward for episode in episodes]) >= LEAST_RETURNS[task]


@pytest.mark.parametrize("task", BODIES)
def test_a_bundled_expert_is_the_one_that_was_recorded(task):
    episode = ail.load_demos("bundled", env=task)[0]
    episodes = 11 if task == "humanoid" else 25
    # The first episode's actions, drawn again with the keys of `ail demos record --seed 0`.
    policy = ail.load_policy("bundled", env=task)
    for step in (0, 50):
        observations = np.tile(episode.observations[step], (episodes, 1))
        action = policy(observations, keys_at(0, step)[Purpose.ROLL_OUT_ACTIONS])[0]
        np.testing.assert_allclose(action, episode.actions[step], atol=1e-4)


def test_more_can_be_recorded_from_a_bundled_expert(tmp_path):
    flags = ["--env", "Hopper", "--episodes", "2", "--seed", "7", "--out", str(tmp_path)]
    assert main(["demos", "record", "bundled", *flags]) == 0
    recorded, bundled = ail.load_demos(tmp_path), ail.load_demos("bundled", env="hopper")
    assert len({episode.digest for episode in recorded + bundled}) == 27
    assert max(episode.total_reward for episode in recorded) > LEAST_RETURNS["hopper"]


def test_a_policy_refuses_another_task():
    with pytest.raises(ail.InputError, match="is for hopper, not ant"):
        ail.load_policy(bundled_expert("hopper"), env="ant")


@pytest.mark.parametrize("task", BODIES)
def test_tfds_opens_the_bundle_by_name(task):
    source = tfds.data_source(
        f"ail_locomotion/{task}:1.0.0", split="train", data_dir=BUNDLE_DIR, download=False
    )
    ours = ail.load_demos("bundled", env=task)
    assert len(source) == len(ours)
    observations = [step["observation"] for step in source[0]["steps"]]
    np.testing.assert_array_equal(observations, ours[0].observations)


def test_the_bundle_needs_a_task():
    with pytest.raises(ail.InputError, match="Name one with --env"):
        ail.load_demos("bundled")
