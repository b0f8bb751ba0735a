"""`ail compare`: what it runs, what it refuses, and the folders that it takes."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from ail.settings.files import named
from ail.sweeps.file import read_sweep
from reference import stored
from tests.benchmark.made_up import runs_of
from tests.helpers import SHORT_RUN
from tests.test_docs import DOCS, blocks


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("fast --track spares", "Did you mean 'sparse'?"),
        ("fast --tasks door", "unknown task of sprint-2 'door'"),
        ("fast --tasks hopper Hopper", "hopper"),
        ("fast --seeds x", "seed must be"),
        ("fast --set seeds=[1]", "takes its seeds from --seeds"),
        ("fast --set method=Ours", "after the preset's file"),
        (f"{DOCS.parent}/tests/released/format_1/config.yaml", "for that task alone"),
        ("bc --track states --dry-run", "with demos.actions off has no actions"),
        ("dac --track states", "has no actions, and this method needs them"),
        ("fast --against dacc", "unknown reference on sparse 'dacc'. Did you mean 'dac'?"),
        ("reference/dacc", "Did you mean 'reference/dac'?"),
        ("fast .", "there are no runs under"),
        ("missing.yaml", "cannot read missing.yaml"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, words, tiny, own_modules, capsys):
    assert main(["compare", *flags.split()]) == 2
    assert words in capsys.readouterr().err
    assert not list(own_modules.iterdir())


CHEAT = """
from ail.extend import Discriminator, component

@component
class Mine(Discriminator):
    needs_task_reward = True
"""


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("dac", ""),
        ("bc --track single", ""),
        ("fast --set learner.tau=0.1 --set population=2", ""),
        ("fast --set steps=100", "steps is 100, not 200."),
        ("limited.yaml", "time_limit is 50, not none."),
        ("dac --set reward=cheat:Mine", "it learns from the task's reward."),
    ],
)
def test_a_dry_run_says_whether_it_will_be_ranked(flags, said, tiny, own_modules, capsys):
    Path("cheat.py").write_text(CHEAT)
    Path("limited.yaml").write_text("extends: fast\ntime_limit: 50\nsteps: 77\n")
    assert main(["compare", *flags.split(), "--tasks", "hopper", "--dry-run"]) == 0
    printed = capsys.readouterr().out.splitlines()
    refusal = [line for line in printed if "1 trial, 3 runs" not in line]
    assert len(printed) > len(refusal)
    assert refusal == [f"It will not be ranked, since it departs from sprint-2: {said}"] * bool(
        said
    )


@pytest.mark.parametrize(
    ("flags", "sweeps"),
    [
        ("base.yaml", ["base"]),
        ("a.yaml", ["a", "base"]),
        ("a.yaml b.yaml --set population=2", ["a", "b", "base"]),
        ("base.yaml a.yaml", ["base", "a"]),
        ("a.yaml --set steps=100", ["a"]),
        ("reference/dac --set reward.width=8", ["reference_dac", "reference_dac"]),
        ("mine/dac.yaml", ["dac", "dac"]),
        ("taught.yaml", ["taught"]),
        ("gaifo --track states", ["gaifo"]),
    ],
)
def test_a_control_is_run_once_unless_it_is_stored(flags, sweeps, tiny, own_modules, capsys):
    Path("base.yaml").write_text("extends: fast\nlearner.tau: 0.1\n")
    Path("mine").mkdir()
    Path("mine/dac.yaml").write_text("extends: dac\nreward.width: 8\n")
    Path("oracle.yaml").write_text("extends: dac\nreward: task\n")
    Path("taught.yaml").write_text("extends: oracle.yaml\nreward: discriminator\n")
    for name, width in ("a", 8), ("b", 16):
        Path(f"{name}.yaml").write_text(f"extends: base.yaml\nreward.width: {width}\n")
    assert main(["compare", *flags.split(), "--tasks", "hopper", "--dry-run"]) == 0
    assert re.findall(r"^(\w+)-sprint-2-[\w-]+: 1 trial", capsys.readouterr().out, re.M) == sweeps


def test_a_path_to_the_benchmarks_episodes_is_no_departure(tiny, own_modules, capsys):
    assert main(["demos", "convert", "bundled", "copy.npz", "--env", "hopper"]) == 0
    flags = "compare fast --tasks hopper --dry-run --set demos.source=copy.npz"
    assert main(flags.split()) == 0
    assert "not be ranked" not in capsys.readouterr().out


def test_folders_are_checked_and_ranked_together(tiny, own_modules, capsys):
    for folder, mean_return in ("first", 950), ("second", 100):
        stored.add(Path(folder), *runs_of("idea", mean_return))
    assert main(["compare", "first", "second", "./second/", "--against", "fast"]) == 0
    said = capsys.readouterr().out.split("\n")
    assert "whether idea beats its control, fast" in said[1]
    assert "idea (second) beats its control" in said[2]
    assert main(["compare", "first", "--seeds", "102"]) == 0
    assert "idea has the seeds 102, while" in capsys.readouterr().out
    assert ("number 1 of 4" in said[1], "number 3 of 4" in said[2]) == (True, True)
    assert Path("runs/first-and-second-compared/comparison/figures/curves.pdf").exists()
    assert {path.name for path in Path("first").iterdir()} == {"runs.csv", "curves.csv"}

    assert main(["compare", "fast", "first", "--track", "single"]) == 2
    assert "first cannot be ranked on single, since it departs" in capsys.readouterr().err
    Path("first/curves.csv").unlink()
    assert main(["compare", "first"]) == 2
    assert "has 0 points" in capsys.readouterr().err


def test_a_row_has_a_name_of_its_own_in_any_sweep(own_modules, caplog):
    Path("s.yaml").write_text("methods: [dac, Reference/DAC, reference/fast]\ntasks: [hopper]\n")
    methods = read_sweep("s.yaml", {}).methods
    assert list(methods) == ["dac", "reference/dac", "reference/fast"]
    assert [type(m.presets["hopper"].learner).__name__ for m in methods.values()] == [
        "TD3",
        "SAC",
        "SAC",
    ]
    assert caplog.messages == [
        "the leaderboard's rows have other settings than dac. For those rows, give reference/dac."
    ]


@pytest.mark.parametrize("name", [name for name in named("preset") if "/" in name])
def test_a_row_leaves_the_data_to_the_run(name):
    config = build_config("hopper", name)
    assert (config.method, config.protocol) == (name, None)
    assert (config.demos.trajectories, config.demos.stride) == (None, None)


def test_an_entrant_that_departs_keeps_no_other_out(tiny, own_modules, capsys, monkeypatch):
    monkeypatch.setattr("ail.cli.sweep.carry_out", lambda *_: None)
    stored.add(Path("theirs"), *runs_of("idea", 950))
    assert main(["compare", "fast", "theirs", "--tasks", "hopper", "--set", "steps=9"]) == 0
    said = capsys.readouterr().out
    assert ("fast: Not ranked, since it departs" in said, "number 1 of 3" in said) == (True, True)


@pytest.mark.slow
def test_the_plug_in_of_the_docs_takes_its_place_in_the_table(tiny, own_modules, capsys):
    sizes = {key: SHORT_RUN[key] for key in SHORT_RUN if key.endswith(("width", "batch_size"))}
    Path("idea.py").write_text(blocks("extending.md", "python")[0])
    Path("idea.yaml").write_text(
        blocks("extending.md", "yaml")[0] + yaml.dump(sizes | {"pretrain.steps": 0})
    )
    command = "compare idea.yaml"
    out = Path("runs/idea-sprint-2-sparse")
    stored.add(out / "paper", runs_of("idea", 0)[0].assign(trial=0), runs_of("idea", 0)[1])
    assert main([*shlex.split(command), "--workers", "1"]) == 0
    said = capsys.readouterr().out
    assert re.search(r"idea beats its control, fast: .* number 2 of 3 on sprint-2's sparse", said)

    runs = ail.load_results(out / "runs")
    assert (len(runs), set(runs["steps"]), set(runs["status"])) == (6, {200}, {"finished"})
    assert "logit_size" in RunDirectory(runs["run"][0]).read_log("metrics")[-1]
    latex = (out / "comparison/tables/scores.tex").read_text()
    assert re.findall(r"^(\w+) &", latex, re.M) == ["method", "fast", "idea", "BC"]
    figures = {path.stem for path in (out / "comparison/figures").iterdir()}
    assert figures == {"means", "curves"}

    (out / "comparison/notes.txt").write_text("mine")
    departing = [
        "--out",
        str(out),
        "--tasks",
        "hopper",
        "--seeds",
        "101",
        "--set",
        "eval.episodes=1",
    ]
    assert main([*shlex.split(command), *departing]) == 0
    said = capsys.readouterr().out
    assert ("Not ranked, since it departs" in said, "number" in said) == (True, False)
    assert [path.name for path in (out / "comparison").rglob("*.*")] == ["notes.txt"]
    assert len(SweepDirectory(out).superseded()) == 6
