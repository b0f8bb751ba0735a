import re
from pathlib import Path

from ail.cli.main import main
from ail.rewards.functions import GAIL
from ail.runs.directory import RunDirectory
from ail.training.presets import build_config
from tests.helpers import short_command

DOCS = Path(__file__).parents[1] / "docs"


def test_the_reference_is_what_the_settings_declare(capsys):
    assert main(["choices", "--markdown"]) == 0
    assert (DOCS / "choices.md").read_text().endswith(capsys.readouterr().out), "run `make docs`"


def test_the_example_preset_loads(tmp_path):
    (example,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "settings.md").read_text(), re.S)
    (tmp_path / "mine.yaml").write_text(example)
    config = build_config("ant", str(tmp_path / "mine.yaml"))
    assert (config.steps, config.reward.function) == (200_000, GAIL())
    assert config.observations.columns == 27


def test_every_metric_is_explained(unbroken):
    page = (DOCS / "method.md").read_text() + (DOCS / "methods/sac.md").read_text()
    names = RunDirectory(unbroken).read_log("metrics")[0]
    assert [name for name in names if f"`{name}`" not in page] == ["step"]


def test_the_page_on_extending_runs(tmp_path, monkeypatch, own_modules):
    page = (DOCS / "extending.md").read_text()
    code, preset = (
        re.findall(rf"```{kind}\n(.*?)```", page, re.S)[0] for kind in ("python", "yaml")
    )
    assert len((code + preset).splitlines()) < 30
    (own_modules / "idea.py").write_text(code)
    (own_modules / "idea.yaml").write_text(preset)
    (flags,) = re.findall(r"^ail run --env hopper (.*)$", page, re.M)
    assert main([*short_command(tmp_path / "run"), *flags.split()]) == 0
    run = RunDirectory(tmp_path / "run")
    assert run.read_config()["reward"]["regularisers"]["idea:SmallLogits"] == {"weight": 0.1}
    assert run.read_log("metrics")[0]["logit_size"] > 0
