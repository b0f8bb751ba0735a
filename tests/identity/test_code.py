"""Which edits make a run out of date, and which do not."""

import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import ail
from ail.cli.main import main
from ail.config.run import Config
from ail.identity import code
from ail.identity.run import code_of
from ail.runs.directory import RunDirectory
from ail.settings import plugins, watch
from ail.settings.tree import apply
from ail.training.setup import Preparer
from tests.helpers import SHORT_RUN

IDEA = '''
"""An idea."""
import json, os, pathlib, runpy
import jax.numpy as jnp
from ail.extend import RewardFunction, component, setting
import helper

HERE = pathlib.Path(__file__).parent
WEIGHT = json.loads((HERE / ("weight" + ".json")).read_text())
RUN = runpy.run_path(str(HERE / ("by_path" + ".py")))
FOR_C = os.path.join(HERE, "assets", "arm.xml")
with open(HERE / "log.txt", "a") as log:
    log.write("imported")

@component
class Mine(RewardFunction):
    table: str = setting("table.bin", "A file.")

    def __call__(self, logit):
        from later.deep import LATE
        assert logit is not None, f"{self!r:>{LATE}} is é"
        return 2 * jnp.tanh(logit) + helper.OFFSET + LATE
'''
FILES = {
    "idea.py": IDEA,
    "helper.py": "OFFSET = 100\n",
    "later/__init__.py": "START = 5\n",
    "later/deep.py": "LATE = 7\n",
    "weight.json": "[1.5]",
    "by_path.py": "SHIFT = 3\n",
    "assets/arm.xml": "<mass 9/>",
    "other.bin": "chosen by a setting",
    "unused.py": "UNUSED = 11\n",
    "dynamic.py": "GAIN = 13\n",
}


def write(files, *edit):
    for name, text in files.items():
        for old, new in zip(edit[::2], edit[1::2], strict=True):
            text = text.replace(old, new)
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())
        sys.modules.pop(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)


def loaded():
    changes = {"reward.function": "idea:Mine", "reward.function.table": "other.bin"}
    return code_of(apply(Config(), changes), None)


def edited_by(*edit, given=()):
    write(FILES, *given)
    recorded = loaded().hashes
    assert code.edited(recorded) == []
    write(FILES, *given, *edit)
    loaded()
    return code.edited(recorded)


def test_a_modules_hash_is_the_same_in_every_python(own_modules):
    write(FILES)
    assert loaded().hashes["idea"][:16] == "bfc5dd9a994473f4"


@pytest.mark.parametrize(
    "edit",
    [
        ("jnp\n", "jnp  # why\r\n"),
        ("An idea.", "Another."),
        ("def __call__(self, logit):", 'def __call__(\n self,\n logit):\n        """Bound it."""'),
        ('"A file."', "'A file.'", "OFFSET = 100", "OFFSET=(0x64)", "SHIFT = 3", "SHIFT = 3  # 4"),
        ("UNUSED = 11", "UNUSED = 12"),
    ],
)
def test_comments_layout_and_files_that_it_never_loads_do_not_count(edit, own_modules):
    assert edited_by(*edit) == []


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("2 * jnp", "2.0 * jnp", "idea"),
        ("OFFSET = 100", "OFFSET = 101", "helper"),
        ("LATE = 7", "LATE = 8", "later.deep"),
        ("START = 5", "START = 6", "later"),
        ("[1.5]", "[2.5]", "idea:weight.json"),
        ("SHIFT = 3", "SHIFT = 4", "idea:by_path.py"),
        ("mass 9", "mass 8", "idea:assets/arm.xml"),
        ("chosen by", "picked by", ":other.bin"),
    ],
)
def test_whatever_it_loads_counts(old, new, key, own_modules):
    assert edited_by(old, new) == [key]


def test_a_module_imported_by_name_counts_even_if_it_was_loaded_before(own_modules):
    write(FILES, "import helper", "import helper, importlib\nimportlib.import_module('dyn' 'amic')")
    plugins.import_module("dynamic", "a test")
    assert "dynamic" in loaded().hashes


def test_a_copy_of_the_project_is_judged_by_its_own_files(own_modules, monkeypatch):
    write(FILES)
    recorded = loaded().hashes
    monkeypatch.chdir(shutil.copytree(own_modules, own_modules.with_name("copy")))
    sys.path.remove(str(own_modules))
    write(FILES, "[1.5]", "[2.5]")
    loaded()
    assert code.edited(recorded) == ["idea:weight.json"]


@pytest.mark.parametrize("name", ["helper.py", "weight.json"])
def test_a_loaded_file_may_gain_a_comment_but_not_change(name, own_modules):
    write(FILES)
    before = loaded()
    Path("idea.py").write_bytes(f"{IDEA}# why".encode())
    assert loaded() == before
    Path(name).write_text("[0]")
    with pytest.raises(ail.InputError, match=f"{name} has changed .* Restart Python"):
        loaded()


WORLD = {
    "world/__init__.py": "",
    "world/make.py": (
        "import gymnasium\ndef make():\n    return gymnasium.make('Pendulum-v1', g=9).unwrapped\n"
    ),
}


def test_an_entry_point_counts_and_a_library_does_not(own_modules, monkeypatch):
    write(WORLD)
    monkeypatch.syspath_prepend(own_modules)
    spec = gymnasium.envs.registration.EnvSpec("Own-v0", "world.make:make", max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, "Own-v0", spec)

    def hashes(env):
        config = apply(Config(), {"env": env, "demos.source": None})
        return code_of(config, Preparer().environment(config)).hashes

    assert set(hashes("gymnasium:Pendulum-v1")) == {code.OURS}
    recorded = hashes("Own-v0")
    write(WORLD, "g=9", "g=3")
    assert code.edited(recorded) == ["world.make"]


LATE = """
import json
from ail.extend import RewardFunction, component

@component
class Late(RewardFunction):
    def __call__(self, logit):
        with open("gain" + ".json") as file:
            return json.load(file) * logit
"""


def test_a_run_records_a_file_that_is_read_as_it_trains(own_modules, capsys):
    write({"late.py": LATE, "gain.json": "2"})
    settings = SHORT_RUN | {"steps": 200, "pretrain.steps": 0, "reward.function": "late:Late"}
    run = RunDirectory(ail.run("hopper", settings=settings).directory)
    assert set(run.read_code().hashes) == {code.OURS, "late", "late:gain.json"}
    Path("gain.json").write_text("3")
    watch.as_loaded.pop(Path("gain.json").resolve())  # as a new process has it
    assert main(["resume", str(run.path)]) == 2
    assert "gain.json changed" in capsys.readouterr().err
    assert ail.run("hopper", settings=settings, keep_runs=True).directory == run.path
    assert main(["resume", str(run.path)]) == 0


def test_ails_own_training_code_counts_and_its_comments_and_reports_do_not(tmp_path):
    clone = shutil.copytree(
        Path(ail.__file__).parent, tmp_path / "ail", ignore=shutil.ignore_patterns("bundled")
    )

    def after_adding(name, text):
        (clone / name).write_text((clone / name).read_text() + text)
        script = "from ail.identity import code; print(code.hashes_of({})[code.OURS], end='')"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    (clone / "analysis/report.py").write_text("")
    assert after_adding("learners/sac.py", "# why\n") == code.hashes_of({})[code.OURS]
    assert after_adding("learners/sac.py", "RATE = 1\n") != code.hashes_of({})[code.OURS]
