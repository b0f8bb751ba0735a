"""Launching a changed file runs only what is new, and loses nothing."""

import contextlib
import itertools
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.config.rules import RULES
from ail.identity.code import hashes_of
from ail.runs.directory import Code, RunDirectory
from ail.runs.sweep import VACANT, SweepDirectory
from ail.sweeps import moving
from ail.sweeps.dispatch import How
from ail.sweeps.file import read_sweep
from ail.sweeps.launch import launch as launch_proposal
from ail.sweeps.launch import propose
from tests.helpers import contents, flat
from tests.released.test_promises import FIRST, SECOND

FILES = {
    "mine.yaml": (
        "methods: {a: a.yaml}\ntasks: [hopper]\nseeds: [0, 1]\n"
        "space:\n  reward.learning_rate: [1e-4, 1e-3]\n"
    ),
    "a.yaml": "extends: fast\nsteps: 2000\ntasks: {walker2d: {envs: 4}}\n",
}


@pytest.fixture
def launch(own_modules, pretend, capsys):
    """Launch the files with some text replaced, and return the runs made and what was said."""

    def launch(*edit, flags=()):
        for name, text in FILES.items():
            for old, new in zip(edit[::2], edit[1::2], strict=True):
                text = text.replace(old, new)
            Path(name).write_text(text)
        pretend.clear()
        assert main(["sweep", "mine.yaml", "--out", "out", *flags]) == 0
        said = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Keeps")]
        return sum(len(job.runs) for job in pretend), "".join(said)

    return launch


def table(folder="out"):
    """What each current run is, by the analysis."""
    keys = ["method", "env", "seed", "config.steps", "reward.learning_rate", "status"]
    return sorted(map(tuple, ail.load_results(folder)[keys].to_numpy()))


def results(folder="out"):
    """Each result's file, wherever it has been moved."""
    return {path.stat().st_ino for path in Path(folder).rglob("result.json")}


@pytest.mark.parametrize(
    ("old", "new", "kept", "added", "aside"),
    [
        ("1e-3", "0.001", 4, 0, 0),
        ("[1e-4, 1e-3]", "[1e-3, 1e-4]", 4, 0, 0),
        ("space:", "patience: 9\nslurm.account: a\nspace:", 4, 0, 0),
        ("space:", "settings: {log.every: 7, checkpoint.keep: on, tuned_on: 5 6}\nspace:", 4, 0, 0),
        ("{a: a.yaml}", "{b: a.yaml}", 4, 0, 0),
        ("envs: 4", "envs: 5", 4, 0, 0),
        ("[0, 1]", "[0, 1, 2]", 4, 2, 0),
        ("[0, 1]", "[0, 2]", 2, 2, 2),
        ("[hopper]", "[walker2d, hopper]", 4, 4, 0),
        ("{a: a.yaml}", "{twin: a.yaml, a: a.yaml}", 4, 4, 0),
        ("[1e-4, 1e-3]", "[1e-3]", 2, 0, 2),
        ("1e-4", "1e-2", 2, 2, 2),
        ("space:", "space:\n  demos.trajectories: [4, 11]", 4, 4, 0),
        ("steps: 2000", "steps: 3000", 0, 4, 4),
    ],
)
def test_an_edit_runs_what_is_new_and_undoing_it_nothing(old, new, kept, added, aside, launch):
    assert launch() == (4, "")
    first, made, files = table(), results(), contents(Path("out"))
    _, foretold = launch(old, new, flags=["--dry-run"])
    assert contents(Path("out")) == files
    assert launch(old, new) == (added, foretold)
    words = foretold.replace("none", "0").replace(".", "").split()
    assert [int(word) for word in words if word.isdigit()] == [kept, added, aside]
    assert made <= results()
    assert len(results("out/superseded")) == aside
    launch(old, new, flags=["--out", "afresh"])
    assert table() == table("afresh")
    assert launch()[0] == 0
    assert (table(), results("out/runs")) == (first, made)


def test_a_trial_keeps_its_number_and_its_jobs_as_the_sweep_grows(launch):
    sweep = SweepDirectory("out")
    launch()
    before, stamp = sweep.read_plan(), sweep.stamp()
    launch("{a: a.yaml}", "{b: fast, a: a.yaml}", "[0, 1]", "[2, 0, 1]")
    after = sweep.read_plan()
    assert (after.trials[:2], after.populations[:4]) == (before.trials, before.populations)
    assert sweep.stamp() == stamp
    launch("[1e-4, 1e-3]", "[1e-3]")
    assert sweep.read_plan().trials == [VACANT, before.trials[1]]
    assert sweep.stamp() != stamp


def test_a_preset_edited_for_one_task_reruns_that_task_under_the_same_trials(launch):
    both = "[hopper]", "[hopper, walker2d]"
    launch(*both)
    assert launch(*both, "envs: 4", "envs: 6")[0] == 4
    runs = ail.load_results("out")
    assert set(zip(runs["trial"], runs["env"], runs["envs"], strict=True)) == {
        (trial, *task) for trial in (0, 1) for task in [("hopper", 5), ("walker2d", 6)]
    }


def test_a_method_added_to_a_random_design_keeps_the_draws_beyond_its_trials(launch):
    random = "seeds: [0, 1]", "design: random\ntrials: 4"
    launch(*random)
    added = launch(*random, "{a: a.yaml}", "{a: a.yaml, b: fast}")
    assert added == (2, "Keeps 4 runs, adds 2 (b) and sets aside none.")
    assert [row[:3:2] for row in table()] == [*(("a", n) for n in range(4)), ("b", 0), ("b", 1)]


def test_the_rest_of_a_population_stays_together(launch):
    together = "space:", "population: 4\nspace:"
    launch(*together)
    launch(*together, "[0, 1]", "[0, 2]")
    seeds = [[run.seed for run in runs] for runs in SweepDirectory("out").read_plan().populations]
    assert seeds == [[0, 0], [2, 2]]


def test_a_kill_between_any_two_moves_loses_nothing(launch, monkeypatch):
    edit = "space:", "space:\n  reward.clip: [none, 5]", "[1e-4, 1e-3]", "[1e-3]", "{a:", "{b:"
    launch(*edit)
    grown = table()
    launch()
    first, made = table(), results()
    steps = [(Path, "rename"), (SweepDirectory, "write_plan"), (RunDirectory, "write_config")]
    for number in itertools.count():
        calls = itertools.count()

        def dying(original, number=number, calls=calls):
            def call(*arguments):
                if next(calls) == number:
                    raise SystemExit
                return original(*arguments)

            return call

        with monkeypatch.context() as patch, contextlib.suppress(SystemExit):
            for owner, name in steps:
                patch.setattr(owner, name, dying(getattr(owner, name)))
            launch(*edit)
            break
        plan, sweep = SweepDirectory("out").read_plan(), SweepDirectory("out")
        for run in (run for runs in plan.populations for run in runs):
            if stored := sweep.run(run).read_config():
                rate = plan.trials[run.trial].drawn["reward.learning_rate"]
                assert (stored["seed"], stored["reward"]["learning_rate"]) == (run.seed, rate)
        if number % 2:
            assert (launch(*edit)[0], table()) == (0, grown)
        assert (launch()[0], table(), results()) == (0, first, made)
    assert number >= 7


def test_a_job_of_an_earlier_plan_is_waited_for_and_writes_nothing(launch, pretend, monkeypatch):
    launch()
    job, sweep = pretend[0], SweepDirectory("out")
    monkeypatch.setattr(moving, "_STOPPING_SECONDS", 1)
    Path("a.yaml").write_text("extends: fast")
    with sweep.run(job.runs[0]).lock():
        assert main(["sweep", "mine.yaml", "--out", "out"]) == 2
    assert not sweep.superseded()
    (sweep.run(job.runs[0]).path / "result.json").unlink()
    job.fail("too late")
    assert sweep.run(job.runs[0]).read_result() is None


def test_demonstrations_count_by_their_content(launch, own_modules, monkeypatch):
    episodes = ail.load_demos(env="hopper")
    mine = "space:", "settings: {demos.source: demos.npz}\nspace:"
    np.savez("demos.npz", **flat(episodes[:1]))
    launch(*mine)
    monkeypatch.chdir(renamed := own_modules.rename(own_modules.with_name("renamed")))
    assert launch(*mine)[0] == 0
    assert set(ail.load_results("out")["demos.source"]) == {str(renamed / "demos.npz")}
    np.savez("demos.npz", **flat(episodes[1:2]))
    assert launch(*mine) == (4, "Keeps 0 runs, adds 4 (a) and sets aside 4 (a).")


def test_editing_a_plug_in_reruns_its_method_alone(launch):
    code = (FIRST / "idea.py").read_text()
    methods = "{a: a.yaml, b: {preset: a.yaml, reward.regularisers: 'idea:SmallLogits'}}"

    def launch_with(code, *flags):
        Path("idea.py").write_text(code)
        sys.modules.pop("idea", None)
        return launch("{a: a.yaml}", methods, flags=flags)

    assert launch_with(code)[0] == 8
    assert launch_with(code + "# a remark\n")[0] == 0
    edited = launch_with(code.replace("jnp.abs", "jnp.square"))
    assert edited == (4, "Keeps 4 runs, adds 4 (b) and sets aside 4 (b).")
    back = "Keeps 4 runs, brings back 4 (b), adds none and sets aside 4 (b)."
    assert launch_with(code) == (0, back)

    kept, harmless = (0, "Keeps 8 runs, adds none and sets aside none."), code + "UNUSED = 1"
    assert launch_with(harmless, "--keep-runs", "--dry-run") == kept
    assert "adds 4 (b)" in launch_with(harmless, "--dry-run")[1]
    assert launch_with(harmless, "--keep-runs") == launch_with(harmless) == kept


def test_an_edit_to_ail_reruns_everything_and_another_release_nothing(launch, monkeypatch):
    launch()
    monkeypatch.setattr("ail.identity.code._our_hash", lambda: "edited")
    assert launch() == (4, "Keeps 0 runs, adds 4 (a) and sets aside 4 (a).")
    monkeypatch.setattr("ail.identity.code.OURS", "ail 99")
    monkeypatch.setattr("ail.identity.code._our_hash", lambda: "released")
    assert launch()[0] == 0
    monkeypatch.setattr("ail.identity.code._our_hash", lambda: "edited again")
    assert "sets aside 4" in launch()[1]


def test_a_file_that_only_some_runs_have_read_reruns_those(launch):
    launch()
    Path("table.txt").write_text("1")
    run = RunDirectory("out/runs/00001-hopper-seed0")
    run.write_code(Code(hashes_of({":table.txt": Path("table.txt")}), []))
    assert launch()[0] == 0
    Path("table.txt").write_text("2")
    assert launch() == (1, "Keeps 3 runs, adds 1 (a) and sets aside 1 (a).")


def test_resuming_needs_no_file_and_keeps_what_the_rules_gave(launch, pretend, monkeypatch):
    launch("space:", "settings: {reward.regularisers: [dropout, mixup]}\nspace:")
    first = ail.load_results("out")
    for name in ("00000-hopper-seed1", "00001-hopper-seed0", "00001-hopper-seed1"):
        shutil.rmtree(f"out/runs/{name}")
    for name in FILES:
        Path(name).unlink()
    monkeypatch.setitem(RULES, "learner.n_step", lambda *_: 9)
    pretend.clear()
    assert main(["resume", "out"]) == 0
    assert len(pretend) == 3
    assert ail.load_results("out").equals(first)


def test_resuming_refuses_edited_code_and_other_settings(launch, monkeypatch, capsys):
    launch()
    monkeypatch.setattr("ail.identity.code._our_hash", lambda: "edited")
    assert main(["resume", "out"]) == 2
    assert "own code changed. If the change is harmless, add --keep" in capsys.readouterr().err
    assert main(["resume", "out", "--set", "steps=1"]) == 2
    assert main(["resume", "out", "--keep-runs"]) == main(["resume", "out"]) == 0


def test_a_sweep_of_the_last_release_grows_until_its_code_is_edited(own_modules, pretend):
    shutil.copytree(SECOND, own_modules, dirs_exist_ok=True)
    with Path("tiny.yaml").open("a") as preset:  # what `fast` gave it in that release
        preset.write("observations.spread_floor: 0.2\n")

    def launch(name="sweep.yaml", old="", new=""):
        Path(name).write_text(Path(name).read_text().replace(old, new))
        sys.modules.pop("idea", None)
        pretend.clear()
        assert main(["sweep", "sweep.yaml", "--out", "sweep"]) == 0
        return sorted(run.name for job in pretend for run in job.runs)

    done = contents(Path("sweep/runs/00000-hopper-seed0"))
    assert launch("sweep.yaml", "[0, 1]", "[0, 2]")[0] == "00000-hopper-seed2"
    assert done.items() <= contents(Path("sweep/runs/00000-hopper-seed0")).items()
    assert not Path("sweep/superseded").exists()
    assert launch("idea.py", "jnp.abs", "jnp.square") == [f"00001-hopper-seed{n}" for n in (0, 2)]


def test_a_proposal_is_compared_again_if_the_sweep_has_changed_since(launch, pretend):
    launch(flags=["--dry-run"])
    sweep = SweepDirectory("out")
    proposal = propose(read_sweep("mine.yaml", {}), sweep, dry=False)
    launch("[0, 1]", "[0, 2]")
    pretend.clear()
    launch_proposal(proposal, sweep, How("local", None, False, lambda *_: None))
    assert [run.seed for job in pretend for run in job.runs] == [1, 1]
    assert len(sweep.superseded()) == 2


def test_runs_that_are_kept_across_an_edit_survive_a_kill_as_they_move(launch, monkeypatch):
    launch()
    monkeypatch.setattr("ail.identity.code._our_hash", lambda: "edited")
    swapped = "[1e-4, 1e-3]", "[1e-3, 1e-4]"
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(SweepDirectory, "write_plan", lambda *_: sys.exit())
        launch(*swapped, flags=["--keep-runs"])
    assert launch(*swapped, flags=["--keep-runs"])[0] == 0


def test_resuming_a_learner_that_drops_the_reward_and_its_rules(launch, pretend):
    launch("space:", "settings: {learner: iq_learn}\nspace:")
    shutil.rmtree("out/runs/00000-hopper-seed1")
    pretend.clear()
    assert (main(["resume", "out"]), len(pretend)) == (0, 1)
