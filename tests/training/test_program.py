"""`ail.train`, as a program drives it."""

import concurrent.futures
import gc
import inspect
import itertools
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import ail
from ail.errors import Divergence
from ail.machine.signals import Interrupted
from ail.runs.directory import RunDirectory
from ail.training import recorder
from tests.helpers import SHORT_RUN, outcome


def training(out, **options):
    return ail.train("hopper", out=out, settings=SHORT_RUN, **options)


def handlers():
    return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)


def assert_stopped_at(step, out):
    run = RunDirectory(out)
    assert (run.read_checkpoint().header["step"], run.read_result()) == (step, None)
    with run.lock():
        pass


def test_it_yields_each_evaluation_and_leaves_the_callers_code_alone(
    unbroken, tmp_path, monkeypatch
):
    away, seen, before = [0], [], handlers()
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + away[0])
    clock.process_time = clock.monotonic
    monkeypatch.setattr(recorder, "time", clock)
    for row, policy, directory in training(tmp_path):
        assert (handlers(), jax.config.jax_default_device) == (before, None)
        seen.append((dict(row), policy, ail.load_policy(directory)(np.ones(11))))
        row.clear()
        away[0] += 10**6
    run = RunDirectory(tmp_path)
    assert [row for row, _, _ in seen] == run.read_log("evaluations")
    assert [policy.step_count for _, policy, _ in seen] == [400, 800, 1200, 1205]
    for _, policy, action_then in seen:
        np.testing.assert_array_equal(policy(np.ones(11)), action_then)
    assert max(run.read_result().total_seconds, run.read_result().core_seconds) < 10**6
    assert outcome(tmp_path) == outcome(unbroken)
    assert list(training(tmp_path)) == []


def test_break_ctrl_c_and_collection_each_leave_a_run_that_resumes_exactly(unbroken, tmp_path):
    before = handlers()
    for _ in training(tmp_path):
        break
    assert_stopped_at(400, tmp_path)

    with pytest.raises(KeyboardInterrupt) as stop:  # noqa: PT012
        for _ in training(tmp_path):
            signal.raise_signal(signal.SIGINT)
    assert stop.type is KeyboardInterrupt
    assert_stopped_at(800, tmp_path)

    cycle = [training(tmp_path)]
    cycle.append(cycle)
    next(cycle[0])
    with pytest.raises(ail.InputError, match="is running in"), RunDirectory(tmp_path).lock():
        pass
    del cycle
    gc.collect()
    assert_stopped_at(1200, tmp_path)

    for _ in training(tmp_path):
        break
    assert RunDirectory(tmp_path).read_result().status == "finished"
    assert (outcome(tmp_path), handlers()) == (outcome(unbroken), before)


def test_an_error_thrown_in_from_another_thread_is_no_failure_of_the_run(tmp_path):
    next(evaluations := training(tmp_path))
    with concurrent.futures.ThreadPoolExecutor() as pool, pytest.raises(ZeroDivisionError):
        pool.submit(evaluations.throw, ZeroDivisionError()).result()
    assert_stopped_at(400, tmp_path)


def test_a_signal_during_an_evaluation_stops_the_run_before_the_caller_is_asked(tmp_path):
    def write(row):
        if row["step"] == 400:
            os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(Interrupted, match="saved at step 400"):
        next(training(tmp_path, logger=SimpleNamespace(write=write)))
    assert_stopped_at(400, tmp_path)


def test_a_loop_that_ends_in_divergence_says_so(tmp_path, monkeypatch, caplog):
    def diverge(*_):
        raise Divergence("action is not finite")

    monkeypatch.setattr(recorder, "play", diverge)
    assert list(ail.train("hopper", "bc", out=tmp_path, settings={"pretrain.steps": 0})) == []
    assert "diverged at step 0: action is not finite" in caplog.text


def test_run_shows_the_arguments_that_it_takes():
    assert inspect.signature(ail.run).parameters == inspect.signature(ail.train).parameters


@pytest.mark.slow
def test_two_runs_take_turns(unbroken, tmp_path):
    before, folders = handlers(), (tmp_path / "a", tmp_path / "b")
    assert len(list(itertools.zip_longest(*map(training, folders)))) == 4
    assert ([*map(outcome, folders)], handlers()) == ([outcome(unbroken)] * 2, before)


@pytest.mark.slow
def test_a_generator_that_is_still_open_at_exit_saves_its_run(tmp_path):
    script = f"import ail; next(kept := ail.train('hopper', out='.', settings={SHORT_RUN}))"
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (0, False)
    assert_stopped_at(400, tmp_path)
