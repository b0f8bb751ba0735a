"""Which edits change the hash of a user's code."""

import sys
from pathlib import Path

import pytest

import ail
from ail.config.run import Config
from ail.settings import plugins
from ail.settings.tree import apply, sources

IDEA = '''
"""Two ideas."""
import jax.numpy as jnp
from ail.extend import RewardFunction, component, setting
import helper

HEIGHT = 2
OTHER = [3]

def squash(x):
    return HEIGHT * jnp.tanh(x)

def stretch(x):
    return OTHER[0] * x

@component
class Mine(RewardFunction):
    shift: float = setting(0.0, "Added.")

    def __call__(self, logit):
        from later.deep import LATE
        assert logit is not None, f"{self!r:>{HEIGHT}} is é"
        return squash(logit) + self.shift + helper.OFFSET + LATE

@component
class Theirs(RewardFunction):
    scale: float = setting(1.0, "Of it.")

    def __call__(self, logit):
        return stretch(logit) - 1
'''
FILES = {
    "idea.py": IDEA,
    "helper.py": "OFFSET = 100\n",
    "later/__init__.py": "START = 5\n",
    "later/deep.py": "LATE = 7\n",
}


def digest(*edit):
    Path("later").mkdir(exist_ok=True)
    for name, text in FILES.items():
        for old, new in zip(edit[::2], edit[1::2], strict=True):
            text = text.replace(old, new)
        Path(name).write_bytes(text.encode())
        sys.modules.pop(Path(name).stem, None)
    return sources(apply(Config(), {"reward.function": "idea:Mine"}))["idea:Mine"]


def test_the_hash_is_the_same_in_every_python_and_release(own_modules):
    assert digest()[:16] == "d2df8e899c3b808f"


@pytest.mark.parametrize(
    "edit",
    [
        ("\n", "  # why\r\n"),
        ("Two ideas.", "Both."),
        ("def squash(x):", 'def squash(\n    x,\n):\n    """Bound it."""'),
        ('"Added."', "'Added.'", "HEIGHT = 2", "HEIGHT=(0x2)"),
        ("RewardFunction, component, setting", "setting, SAC, component, RewardFunction"),
        ("import helper", "import helper\nimport numpy as np"),
        ("(logit) - 1", "(logit) - 2", "setting(1.0", "setting(4.0"),
        ("OTHER[0] *", "OTHER[0] +", "[3]", "[4]"),
    ],
)
def test_comments_layout_and_another_plug_in_leave_it(edit, own_modules):
    assert digest() == digest(*edit)


@pytest.mark.parametrize(
    ("given", "edit"),
    [
        ((), ("+ self.shift", "- self.shift")),
        ((), ("HEIGHT = 2", "HEIGHT = 2.0")),
        ((), ("jnp.tanh", "jnp.sin")),
        ((), ("import jax.numpy as", "import numpy as")),
        ((), ("OFFSET = 100", "OFFSET = 101")),
        ((), ("LATE = 7", "LATE = 8")),
        ((), ("START = 5", "START = 6")),
        ((), ("OTHER = [3]", "OTHER = [3]\nhelper.OFFSET = 0")),
        ((), ("OTHER = [3]", "OTHER = setattr(helper, 'OFFSET', 0)")),
        ((), ("    scale: float", "    helper.OFFSET = 0\n    scale: float")),
        ((), ("def stretch", "def squash")),
        (("squash(logit)", "Theirs()(logit)"), ("[3]", "[4]")),
        (("squash(logit)", "globals()['stre' + 'tch'](logit)"), ("[3]", "[4]")),
        (("LATE = 7", "from idea import OTHER as LATE"), ("[3]", "[4]")),
        (("@component\nclass Theirs", "@id\nclass Theirs"), ("- 1", "- 2")),
    ],
)
def test_whatever_could_reach_it_changes_it(given, edit, own_modules):
    assert digest(*given) != digest(*given, *edit)


def test_a_loaded_module_may_gain_a_comment_but_not_go(own_modules):
    before, config = digest(), apply(Config(), {"reward.function": "idea:Mine"})
    Path("idea.py").write_bytes(f"{IDEA}# why".encode())
    assert sources(config) == {"idea:Mine": before}
    Path("old").mkdir()
    Path("idea.py").rename("old/idea.py")
    with pytest.raises(ail.InputError, match="Restart Python"):
        sources(config)


def test_an_environment_of_the_users_is_hashed_and_a_librarys_is_not(own_modules):
    def hashes(text):
        Path("world.py").write_text(text)
        sys.modules.pop("world", None)
        plugins.import_module("world", "env")
        return plugins.environment_hashes("world:Mine-v0")

    assert hashes("GRAVITY = 1") == hashes("GRAVITY = 1  # low") != hashes("GRAVITY = 2")
    assert plugins.environment_hashes("gymnasium:Pendulum-v1") == {}
