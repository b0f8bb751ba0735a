import subprocess
import sys

import pytest

import ail
from human import fetch


@pytest.mark.slow
def test_the_fetch_script_solves_the_task_under_its_bare_id(tmp_path):
    pytest.importorskip("gymnasium_robotics")
    command = [sys.executable, fetch.__file__, tmp_path / "fetch.npz", "--episodes", "3"]
    assert "3 end at the goal" in subprocess.check_output(command, text=True)
    episodes = ail.load_demos(tmp_path / "fetch.npz", fetch.ENV)
    assert [(len(episode), episode.flaw) for episode in episodes] == [(50, None)] * 3
