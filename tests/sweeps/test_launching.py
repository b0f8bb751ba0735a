"""The launcher and its status, on an executor that trains nothing."""

import io
import json
import subprocess
import sys

import pytest
from rich.console import Console

from ail.cli import standings
from ail.cli.main import main
from ail.config.presets import build_config
from ail.runs.sweep import SweepDirectory
from ail.sweeps import cost
from ail.sweeps.executors.machine import places
from ail.sweeps.status import Status, Tracker
from ail.sweeps.worker import Worker
from tests.helpers import contents
from tests.released.test_promises import OLDEST
from tests.sweeps.pretend import end
from tests.sweeps.test_planning import PLAIN
from tests.test_docs import blocks


def test_more_trials_extend_a_sweep_and_change_nothing_that_ran(file, pretend, tmp_path):
    name = file("design: random\npopulation: 3\n" + PLAIN + "  reward.width: [8]\n")
    assert main(["sweep", name, "--trials", "2"]) == 0
    before = contents(tmp_path / "runs/mine/runs")
    assert main(["sweep", name, "--trials", "4"]) == 0
    assert main(["sweep", name, "--trials", "1"]) == 0
    assert before.items() < contents(tmp_path / "runs/mine/runs").items()
    assert [[run.trial for run in job.runs] for job in pretend] == [[0, 0, 1], [1], [2, 2, 3], [3]]
    assert SweepDirectory("runs/mine").read_plan().populations == [job.runs for job in pretend]


def test_only_runs_that_share_a_program_share_a_population(file, pretend):
    text = (
        "population: 9\ntasks: [hopper]\nspace: {reward.width: [8, 9], reward.clip: [1, none, 2]}"
    )
    assert main(["sweep", file(text)]) == 0
    assert [[run.trial for run in job.runs] for job in pretend] == [[0, 2], [1], [3, 5], [4]]


def test_a_job_that_is_always_lost_is_given_up_until_the_next_launch(file, pretend, capsys):
    assert main(["sweep", file(PLAIN), "--set", "patience=1"]) == 1
    assert "and 3 more failed: cut short 10 times" in capsys.readouterr().out
    assert len(pretend) == 4 * 10
    assert main(["sweep", "mine.yaml"]) == 0


def test_a_fault_in_every_job_stops_the_launcher_early(pretend, file, capsys):
    assert (
        main(["sweep", "wide", "--trials", "20", "--set", "tasks=hopper", "--set", "patience=1"])
        == 2
    )
    assert "every job is cut short" in capsys.readouterr().err
    assert len(pretend) <= 60


def test_a_drawn_component_of_the_users_is_hashed(pretend, own_modules):
    (own_modules / "idea.py").write_text(blocks("extending.md", "python")[0])
    space = "{reward.regularisers: [off, idea:SmallLogits]}"
    (own_modules / "mine.yaml").write_text(f"tasks: hopper\nspace: {space}")
    assert main(["sweep", "mine.yaml"]) == 0
    assert "idea" in pretend[1].sources


def test_a_worker_refuses_other_demonstrations_and_a_sweep_that_has_gone(file, pretend):
    assert main(["sweep", file(PLAIN), "--set", "patience=1"]) == 1
    job, worker = pretend[0]._replace(patience=600), Worker()
    run = SweepDirectory(job.sweep).run(job.runs[0])
    run.forget_failure()
    assert "is gone" in worker.run(job._replace(stamp="of a deleted sweep"))
    assert run.read_result() is None
    worker.run(job._replace(demos=dict.fromkeys(job.demos, "other")))
    assert "bundled for hopper have changed" in run.read_result().reason


def test_status_ranks_a_diverged_run_as_a_random_policy_and_loads_no_jax(file, pretend):
    assert main(["sweep", file(PLAIN.replace("1e-3", "1e-3, 1e-2, 0.1"))]) == 0
    sweep = SweepDirectory("runs/mine")
    runs = [job.runs[0] for job in pretend]
    end(sweep, runs[0], score=-0.4)
    end(sweep, runs[4], status="diverged")
    (sweep.run(runs[6]).path / "result.json").write_text("{")
    (sweep.run(runs[7]).path / "result.json").unlink()
    sweep.beat(7, share=0.25, seconds=1)
    status = Tracker(sweep, sweep.read_plan()).status()
    assert status.counts == {"finished": 5, "diverged": 1, "failed": 1, "running": 1, "waiting": 0}
    assert [(s.number, s.final_score) for s in status.ranking] == [(1, 0.1), (2, 0.1), (0, -0.2)]
    assert "is damaged" in status.failures["00003-hopper-seed0"]
    assert status.seconds_left == 45

    script = "import sys, ail.cli.main as m; m.main(['status', 'runs/mine']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "5 of 8 runs done, 1 running" in printed
    assert not {"jax", "mujoco"} & set(printed.split())


def test_the_time_left_counts_a_worker_that_is_between_two_jobs(file, pretend):
    assert main(["sweep", file(PLAIN.replace("1e-3", "1e-3, 1e-2, 0.1"))]) == 0
    sweep = SweepDirectory("runs/mine")
    for job in pretend[4:]:
        (sweep.run(job.runs[0]).path / "result.json").unlink()
    tracker = Tracker(sweep, sweep.read_plan())
    for job in (4, 5):
        sweep.beat(job, share=0, seconds=1)
    assert tracker.status().seconds_left == 4 * 60 / 2
    sweep.end_beat(5)
    assert tracker.status().seconds_left == 4 * 60 / 2


def test_on_a_terminal_the_counts_stand_under_the_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    console = Console(force_terminal=True, width=80, file=io.StringIO())
    monkeypatch.setattr(standings, "CONSOLE", console)
    counts = {"finished": 1, "diverged": 0, "failed": 0, "running": 2, "waiting": 1}
    with standings.Display() as display:
        display.show(Status(counts, {}, 3700, []), "")
    line = "1 of 4 runs done, 2 running, 0 diverged, 0 failed, about 1 h 2 min left"
    assert "\n" + line in console.file.getvalue()


def test_a_newer_plan_and_a_folder_without_one_are_refused(file, pretend, capsys):
    assert main(["sweep", file(PLAIN), "--out", str(OLDEST)]) == 2
    assert main(["status", "nowhere"]) == 2
    assert main(["sweep", "mine.yaml"]) == 0
    path = SweepDirectory("runs/mine").plan_path
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert main(["status", "runs/mine"]) == 2
    printed = capsys.readouterr().err
    assert all(part in printed for part in ("not a sweep", "holds no sweep", "Upgrade ail"))


def test_workers_get_a_core_each_or_a_gpu_and_a_share_of_the_cores():
    assert places(3, [4, 6], []) == [((4,), None), ((6,), None), ((4,), None)]
    assert places(2, [0, 1, 2], []) == [((0, 2), None), ((1,), None)]
    assert places(2, [0, 1, 2, 3], ["a", "b"]) == [((0, 2), "a"), ((1, 3), "b")]


def test_a_population_fills_the_free_memory_of_a_gpu():
    needs = cost.Cost(0, 0, 100 * 2**20, 1)
    sizes = [cost.population_size(needs, 100, 2, free) for free in (0, 3000 * 2**20, 2**40)]
    assert sizes == [1, 10, 50]


@pytest.mark.parametrize(
    ("preset", "runs", "size"),
    [("fast", 255, 1), ("fast", 256, 2), ("fast", 9999, 8), ("best", 9999, 1)],
)
def test_on_a_cpu_only_many_runs_of_small_networks_are_grouped(preset, runs, size):
    needs = cost.total([build_config("hopper", preset)], runs)
    assert cost.population_size(needs, runs, 2, None) == size
