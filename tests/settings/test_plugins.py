import importlib
import subprocess
import sys

import pytest

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.config.run import Config
from ail.runs.directory import RunDirectory
from ail.settings import plugins
from ail.settings.tree import apply, dump
from tests.helpers import SHORT_RUN, contents, short_command

IDEA = """
from __future__ import annotations
from typing import Literal
import jax.numpy as jnp
from ail.extend import TD3, Regulariser, RewardFunction, RewardSource, component, setting
from helper import OFFSET

@component
class Squashed(RewardFunction):
    height: float = setting(1.0, "Of the reward.", above=0, traced=True)

    def __call__(self, logit):
        return OFFSET + self.height * jnp.tanh(logit)

    def metrics(self, logit):
        return {"saturated": jnp.abs(logit) > 2, "place_max": jnp.arange(len(logit))}

@component
class Counting(TD3):
    marker: int | None = setting(None, "Logged.")

    def update(self, state, batch, key, clock):
        state, metrics = super().update(state, batch, key, clock)
        return state, {**metrics, "marker": jnp.float32(self.marker)}

@component
class Idle(Regulariser):
    weight: float = setting(1.0, "Of nothing.")

@component
class Unwritten(RewardSource):
    norm: Literal["L1", "L2"] = setting("L2", "Unused.")
    order: Literal[1, 2] = setting(1, "Unused.")

    def update(self, state, expert, policy, key, clock):
        return state, {}

class Bare(Regulariser):
    pass

@component
class Undeclared(Regulariser):
    weight: float = 1.0
"""
OWN = {
    "learner": "idea:Counting",
    "learner.marker": 7,
    "reward.function": "idea:Squashed",
    "reward.function.height": 0.5,
}


@pytest.fixture(autouse=True)
def idea(own_modules):
    (own_modules / "idea.py").write_text(IDEA)
    (own_modules / "helper.py").write_text("OFFSET = 100")
    (own_modules / "broken.py").write_text("import helper\n1 / 0")


@pytest.mark.slow
def test_a_run_uses_them_and_is_never_taken_for_a_later_versions(own_modules, tmp_path):
    command = short_command(tmp_path / "run", **OWN)
    assert main(command) == 0
    run = RunDirectory(tmp_path / "run")
    row = run.read_log("metrics")[0]
    assert (row["marker"], row["place_max"], "saturated" in row) == (7, 15, True)
    assert 99.5 <= row["reward_min"] <= row["reward_max"] <= 100.5
    assert set(run.read_config()["sources"]) == {"idea:Counting", "idea:Squashed"}
    assert build_config("hopper", str(run.config_path)).learner.marker == 7

    def in_another_process():
        line = [sys.executable, "-P", "-m", "ail", *command]
        return subprocess.run(line, capture_output=True, text=True, check=False)

    before = contents(run.path)
    assert in_another_process().returncode == 0
    (own_modules / "helper.py").write_text("OFFSET = 1")
    process = in_another_process()
    assert process.returncode == 2
    assert "made with other code: helper changed" in process.stderr
    assert contents(run.path) == before

    (own_modules / "idea.py").unlink()
    del sys.modules["idea"]
    assert ail.load_policy(run.path)([0] * 11).shape == (3,)


@pytest.mark.parametrize("edited", ["idea.py", "helper.py"])
def test_an_edit_after_the_import_is_refused(edited, own_modules):
    sys.path.append(str(own_modules))
    counting = importlib.import_module("idea").Counting
    (own_modules / edited).write_text("OFFSET = (")
    with pytest.raises(ail.InputError, match="Restart Python"):
        ail.run("hopper", out="run", settings={"learner": counting})


def test_a_module_hidden_by_another_of_its_name_is_refused(own_modules):
    (own_modules / "v2").mkdir()
    (own_modules / "v2/idea.py").write_text(IDEA)
    (own_modules / "v2/mine.yaml").write_text("reward.regularisers: idea:Idle")
    with pytest.raises(ail.InputError, match=r"which hides .*v2/idea\.py"):
        build_config("hopper", "v2/mine.yaml")


def test_a_fault_in_a_component_does_not_claim_the_directory(tmp_path):
    with pytest.raises(NotImplementedError):
        ail.run("hopper", out=tmp_path / "run", settings={**SHORT_RUN, "reward": "idea:Unwritten"})
    assert RunDirectory(tmp_path / "run").read_config() is None


def test_a_source_with_an_update_learns_and_its_literals_keep_their_type():
    config = apply(Config(), {"reward": "idea:Unwritten", "reward.norm": "l1", "reward.order": "2"})
    assert (config.reward.learns, config.reward.norm, config.reward.order) == (True, "L1", 2)
    assert apply(Config(), dump(config)) == config


def test_a_stored_run_cannot_have_a_module_imported(finished, monkeypatch, capsys):
    path = RunDirectory(finished).config_path
    path.write_text(path.read_text().replace("name: sac", "name: idea:Counting"))
    monkeypatch.setattr(plugins, "_loaded", set())
    assert main(short_command(finished)) == 2
    assert "idea:Counting" in capsys.readouterr().err
    assert "idea" not in sys.modules


def test_a_module_beside_a_preset_is_found_and_a_class_works_as_its_name(own_modules, monkeypatch):
    (own_modules / "mine.yaml").write_text("reward.regularisers: [idea:Idle, spectral_norm]")
    monkeypatch.chdir(own_modules.parent)
    config = build_config("hopper", "own/mine.yaml", [{"reward.regularisers.idea:Idle.weight": 3}])
    written = dump(config)["reward"]["regularisers"]
    assert written == {"spectral_norm": {}, "idea:Idle": {"weight": 3}}
    assert apply(Config(), dump(config)) == config
    assert (
        apply(config, {"reward.regularisers": [sys.modules["idea"].Idle]})
        .reward.regularisers[0]
        .weight
        == 3
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learner": "missing:Mine"}, "there is no module missing"),
        ({"learner": "idea.py:Counting"}, "write idea:Mine"),
        ({"learner": "idea:Count"}, "idea.py has no Count"),
        ({"learner": "idea:Idle"}, "must be a subclass of ail.extend.Learner"),
        ({"learner": "broken:Mine"}, r"ZeroDivisionError.*broken.py, line 2"),
        ({"reward.regularisers": "idea:Bare"}, "needs `@component`"),
        ({"reward.regularisers": "idea:Undeclared"}, "cannot have the field `weight`"),
        ({**OWN, "reward.function.height": -1}, "reward.function.height must be above 0"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ail.InputError, match=message):
        apply(Config(), changes)


def test_a_setting_may_be_a_tuple(own_modules):
    (own_modules / "layers.py").write_text(
        "from ail.extend import SAC, component, setting\n@component\nclass Wide(SAC):\n"
        "    widths: tuple[int, ...] = setting((8, 8), 'Units.', least=1)\n"
        "    bounds: tuple[float, float] | None = setting(None, 'Of the scale.')\n"
    )
    config = apply(Config(), {"learner": {"name": "layers:Wide", "bounds": ["-5", "2e0"]}})
    assert (config.learner.widths, config.learner.bounds) == ((8, 8), (-5, 2))
    assert apply(config, {"learner.widths": "4"}).learner.widths == (4,)
    assert dump(config)["learner"]["widths"] == [8, 8]
    assert apply(Config(), dump(config)) == config
    for key, value, message in [
        ("widths", [4, 0], "at least 1"),
        ("widths", "4,4", r"square brackets: \[4,4\]"),
        ("bounds", [1], "a list of 2 values"),
    ]:
        with pytest.raises(ail.InputError, match=message):
            apply(config, {f"learner.{key}": value})
