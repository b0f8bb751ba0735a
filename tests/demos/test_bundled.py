import numpy as np
import pytest
import tensorflow_datasets as tfds

import ail
from ail.demos.sources import BUNDLE_DIR

LEAST_RETURNS = {"hopper": 2800}


@pytest.mark.parametrize("task", LEAST_RETURNS)
def test_a_bundle_is_an_experts(task):
    episodes = ail.load_demos("bundled", env=task)
    assert len(episodes) == 25
    assert np.mean([episode.total_reward for episode in episodes]) >= LEAST_RETURNS[task]


def test_tfds_opens_the_bundle_by_name():
    source = tfds.data_source(
        "ail_locomotion/hopper:1.0.0", split="train", data_dir=BUNDLE_DIR, download=False
    )
    ours = ail.load_demos("bundled", env="hopper")
    assert len(source) == len(ours)
    observations = [step["observation"] for step in source[0]["steps"]]
    np.testing.assert_array_equal(observations, ours[0].observations)


def test_the_bundle_needs_a_task():
    with pytest.raises(ail.InputError, match="Name one with --env"):
        ail.load_demos("bundled")
