import re
from pathlib import Path

from ail.rewards.regularisers import REGULARISERS
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply, dump
from ail.training.config import Config
from ail.training.presets import build_config

DOCS = Path(__file__).parents[1] / "docs"


def leaves(tree, prefix=""):
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        elif name != "name":
            yield prefix + name


def test_the_reference_lists_every_setting_with_its_default():
    listed = dict(re.findall(r"^\| `(\S+)` \| (\S+) \|", (DOCS / "settings.md").read_text(), re.M))
    config = apply(Config(), {"reward.regularisers": list(REGULARISERS)})
    keys = set(leaves(dump(config)))
    assert set(listed) == keys | {"reward.regularisers", "reward.value"}
    assert apply(config, {key: listed[key] for key in keys}) == config


def test_the_example_preset_loads(tmp_path):
    (example,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "settings.md").read_text(), re.S)
    (tmp_path / "mine.yaml").write_text(example)
    config = build_config("ant", str(tmp_path / "mine.yaml"))
    assert (config.steps, config.reward.function) == (200_000, "gail")
    assert config.observations.columns == 27


def test_every_metric_is_explained(unbroken):
    page = (DOCS / "method.md").read_text()
    names = RunDirectory(unbroken).read_log("metrics")[-1]
    assert [name for name in names if f"`{name}`" not in page] == ["step"]
