"""`format_1` is a run as version 1 of the formats stored it. It must always open: never edit it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.runs.directory import RunDirectory
from tests.helpers import contents

STORED = Path(__file__).parent / "format_1"


def test_its_policy_acts_as_it_did():
    action = ail.load_policy(STORED)([1.4, 0, -0.5, -0.1, 0.1, 2, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(action, [0.42427, 0.5828, -0.726939], atol=1e-4)


def test_its_weights_and_logs_open():
    assert ail.load_weights(STORED)["discriminator/hidden_0/kernel"].shape == (15, 64)
    assert RunDirectory(STORED).read_log("evaluations")[-1]["step"] == 1205


def test_its_own_settings_find_it_finished(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "run")
    before = contents(copy)
    result = ail.run("hopper", preset=copy / "config.yaml", out=copy)
    assert result.final_return == pytest.approx(20.26681)
    assert before.items() <= contents(copy).items()
