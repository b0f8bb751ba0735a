import functools
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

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
def test_the_page_on_a_paper_makes_the_runs_that_it_says(own_modules, monkeypatch, capsys):
    """It is followed on the first of its two tasks, so each step makes half as many."""
    monkeypatch.setattr("ail.analysis.report.write_report", lambda folder: folder)
    tiny = yaml.safe_dump({"settings": SHORT_RUN | {"steps": 200, "pretrain.steps": 0}})
    paper, search, fewer = blocks("paper.md", "yaml")
    for name, text in [("paper.yaml", paper), ("search.yaml", search)]:
        Path(name).write_text(text.replace("[hopper, walker2d]", "[hopper]") + tiny)
    for name, kind in [("idea.py", "python"), ("idea.yaml", "yaml")]:
        Path(name).write_text(blocks("extending.md", kind)[0])

    def results():
        return {(s.st_ino, s.st_mtime_ns) for s in map(Path.stat, Path().rglob("result.json"))}

    made, said = [], []
    for step in re.split(r"^## \d\. ", (DOCS / "paper.md").read_text(), flags=re.M)[1:]:
        before = results()
        for name, old, new in re.findall(r"In `(.+?)`, change `(.+?)` to `(.+?)`", step):
            Path(name).write_text(Path(name).read_text().replace(old, new))
            sys.modules.pop("idea")
        for command in re.findall(r"^ail (.*)", step, re.M):
            workers = ["--workers", "1"] * command.startswith("sweep")
            assert main([*shlex.split(command), *workers]) == 0
        assert before <= results()
        made.append(len(results() - before))
        said.append(sum(map(int, re.findall(r"That makes (\d+) runs", step))) // 2)
    assert made == said == [6, 3, 6, 3, 4, 0]
    printed = capsys.readouterr()
    assert "Keeps 3 runs, adds 3 (ours) and sets aside 3 (ours)." in printed.out
    assert "tuned on" not in printed.err
    latex = Path("scores.tex").read_text()
    assert ("Small logits" in latex, "spectral norm" in latex) == (True, True)
    assert len(ail.load_results("runs/paper")) == 10

    Path("paper.yaml").write_text(Path("paper.yaml").read_text() + fewer)
    assert main(["sweep", "paper.yaml", "--dry-run"]) == 0
    assert "Keeps 10 runs, adds 20 " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("page", "made"),
    [("formats.md", "old.csv"), ("benchmark.md", "curves.pdf"), ("environments.md", "runs")],
)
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


@pytest.mark.slow
def test_the_page_on_python_watches_a_run_and_trains_a_reward(own_modules, monkeypatch, capsys):
    monkeypatch.setattr(ail, "train", functools.partial(ail.train, settings=SHORT_RUN))
    watching, rewarding = blocks("python.md", "python")
    exec(watching, names := {})
    assert ail.load_policy("runs/watched/step-800.npz").step_count == 800
    assert len(capsys.readouterr().out.splitlines()) == 4
    exec(rewarding, names)
    assert names["metrics"]["discriminator_accuracy"] > 0.9
    assert names["rewards"].shape == (200,)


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
