import re
from pathlib import Path

import pytest

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.rewards.functions import GAIL
from ail.runs.directory import RunDirectory
from tests.helpers import SHORT_RUN, short_command

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (DOCS / page).read_text(), re.S)


def test_the_reference_is_what_the_settings_declare(capsys):
    assert main(["choices", "--markdown"]) == 0
    assert (DOCS / "choices.md").read_text().endswith(capsys.readouterr().out), "run `make docs`"


def test_the_example_preset_loads(tmp_path):
    (example,) = blocks("settings.md", "yaml")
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
    code, preset = (blocks("extending.md", kind)[0] for kind in ("python", "yaml"))
    assert len((code + preset).splitlines()) < 30
    (own_modules / "idea.py").write_text(code)
    (own_modules / "idea.yaml").write_text(preset)
    (flags,) = re.findall(r"^ail run --env hopper (.*)$", page, re.M)
    assert main([*short_command(tmp_path / "run"), *flags.split()]) == 0
    run = RunDirectory(tmp_path / "run")
    assert run.read_config()["reward"]["regularisers"]["idea:SmallLogits"] == {"weight": 0.1}
    assert run.read_log("metrics")[0]["logit_size"] > 0


def test_the_tutorials_sweep_passes_a_dry_run(own_modules, capsys):
    (own_modules / "first.yaml").write_text(*blocks("tutorial.md", "yaml"))
    assert main(["sweep", "first.yaml", "--dry-run"]) == 0
    assert "3 trials, 9 runs" in capsys.readouterr().out


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for path, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_example_sweep_passes_a_dry_run(own_modules, capsys):
    (own_modules / "example.yaml").write_text("".join(blocks("sweeps.md", "yaml")))
    assert main(["sweep", "example.yaml", "--dry-run"]) == 0
    assert "40 trials, 160 runs" in capsys.readouterr().out


@pytest.mark.slow
def test_the_page_on_a_paper_runs(own_modules):
    (own_modules / "idea.py").write_text(blocks("extending.md", "python")[0])
    (own_modules / "paper.yaml").write_text(
        blocks("paper.md", "yaml")[0].replace(", 4, 11]", ", 4]")
    )
    tiny = SHORT_RUN | {"steps": 200, "pretrain.steps": 0, "seeds": "[0, 1]"}
    flags = [part for item in tiny.items() for part in ("--set", "{}={}".format(*item))]
    assert main(["sweep", "paper.yaml", "--out", "out", *flags]) == 0
    latex = (own_modules / "out/report/tables/scores.tex").read_text()
    assert r"method & hopper & walker2d & all tasks \\" in latex
    assert re.findall(r"emph\{(.*?)\}", latex) == ["1 demonstration", "4 demonstrations"]
    names = re.findall(r"^([a-z ]+) & .*\d\.\d\d", latex, re.M)
    assert names == ["ours", "spectral norm", "no regulariser"] * 2
    assert (own_modules / "out/report/figures/demonstrations.pdf").exists()


@pytest.mark.parametrize(("page", "made"), [("formats.md", "old.csv"), ("environments.md", "runs")])
def test_a_pages_code_runs(page, made, own_modules):
    exec("".join(blocks(page, "python")), {})
    assert (own_modules / made).exists()


def run_on_a_finished_run(page, finished, folder):
    (folder / "runs").mkdir()
    finished.rename(folder / "runs/hopper-fast-seed0")
    names = {}
    exec("".join(blocks(page, "python")), names)
    return names


def test_the_page_on_weights_saves_its_edit(finished, own_modules):
    stored = run_on_a_finished_run("weights.md", finished, own_modules)["stored"]
    saved, name = ail.load_weights("runs/edited"), "critic/q1/output/bias"
    assert saved[name] == 0
    assert saved[f"target_{name}"] == pytest.approx(stored[f"target_{name}"] / 2)


def test_the_page_on_rewards_wraps_an_environment(finished, own_modules):
    names = run_on_a_finished_run("rewards.md", finished, own_modules)
    env, action = names["env"], [0.0, 0.0, 0.0]
    first = env.reset(seed=0)[0]
    second, reward, _, _, info = env.step(action)
    assert reward == pytest.approx(names["reward"](first, action, second))
    assert info["true_reward"] == pytest.approx(1, abs=0.1)


def test_the_page_on_acme_plays_an_episode(finished, own_modules):
    env = run_on_a_finished_run("acme.md", finished, own_modules)["env"]
    assert env.env.data.time > 0
    assert env.step([0.0, 0.0, 0.0]).first()


def test_a_cell_of_ones_own_is_stored_by_name(own_modules):
    (code,) = blocks("methods/recurrent_sac.md", "python")
    (own_modules / "idea.py").write_text(code)
    (own_modules / "unnamed.py").write_text(code.replace(', name="mix"', ""))
    settings = SHORT_RUN | {"steps": 0, "pretrain.steps": 0, "learner.cell": "idea:Leaky"}
    run = ail.run("hopper", "recurrent", settings=settings).directory
    assert "target_critic/cell/mix/kernel" in ail.load_weights(run)
    assert ail.load_policy(run).initial_state(3).shape == (3, 32)
    with pytest.raises(ail.InputError, match="has named a layer Dense_0"):
        ail.run("hopper", "recurrent", settings=settings | {"learner.cell": "unnamed:Leaky"})
