"""Real processes, real signals. Each is struck at a chosen point, so nothing depends on timing."""

import signal
import subprocess
import sys

import pytest

from ail.cli.main import main
from ail.runs.directory import RunDirectory
from tests.helpers import outcome, short_command

PRELUDE = """
import os, resource, signal, sys
import numpy as np
from ail.cli.main import main
from ail.runs.directory import RunDirectory
from ail.training.trainer import Trainer

def before(owner, name, call, act):
    original, calls = getattr(owner, name), []
    def wrapped(*arguments, **options):
        calls.append(None)
        if len(calls) == call:
            act(*arguments)
        return original(*arguments, **options)
    setattr(owner, name, wrapped)

def send(number):
    return lambda *_: os.kill(os.getpid(), number)

def die_half_way(file, *_):
    file.write(b"PK half of an archive")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)

def fill_disk(*_):
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
"""


def struck(out, strike):
    script = f"{PRELUDE}\n{strike}\nsys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, *short_command(out)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def checkpointed(out):
    header = RunDirectory(out).read_checkpoint().header
    return header["pretrained"], header["step"]


def assert_resumes_exactly(out, unbroken):
    assert main(short_command(out)) == 0
    assert outcome(out) == outcome(unbroken)
    assert not list(out.glob("*checkpoint*"))


@pytest.mark.slow
def test_sigkill_in_a_checkpoint_then_before_the_result_then_after_it(unbroken, tmp_path):
    # The archives are two checkpoints in pretraining, one at 300, the policy at 400, one at 600.
    assert struck(tmp_path, "before(np, 'savez', 5, die_half_way)").returncode == -signal.SIGKILL
    assert checkpointed(tmp_path) == (600, 300)
    assert list(tmp_path.glob(".checkpoint*"))
    for method in ("write_result", "drop_checkpoint"):
        process = struck(tmp_path, f"before(RunDirectory, '{method}', 1, send(signal.SIGKILL))")
        assert process.returncode == -signal.SIGKILL
    assert_resumes_exactly(tmp_path, unbroken)


@pytest.mark.slow
def test_ctrl_c_in_pretraining_and_sigterm_in_training_checkpoint_first(unbroken, tmp_path):
    process = struck(tmp_path, "before(Trainer, 'pretrain', 1, send(signal.SIGINT))")
    assert (process.returncode, checkpointed(tmp_path)) == (130, (500, 0))
    process = struck(tmp_path, "before(Trainer, 'advance', 47, send(signal.SIGTERM))")
    assert (process.returncode, checkpointed(tmp_path)) == (143, (600, 470))
    assert "saved at step 470" in process.stderr
    assert "Traceback" not in process.stderr
    assert_resumes_exactly(tmp_path, unbroken)


@pytest.mark.slow
def test_a_full_disk_keeps_the_last_checkpoint(unbroken, tmp_path):
    process = struck(tmp_path, "before(Trainer, 'advance', 45, fill_disk)")
    assert process.returncode == 2
    assert process.stderr.splitlines()[-1].startswith(f"error: cannot write {tmp_path}/checkpoint")
    assert "Traceback" not in process.stderr
    assert checkpointed(tmp_path) == (600, 300)
    assert not list(tmp_path.glob("*.partial"))
    assert_resumes_exactly(tmp_path, unbroken)


def test_a_second_process_is_refused(tmp_path):
    with RunDirectory(tmp_path).lock():
        process = struck(tmp_path, "")
    assert process.returncode == 2
    assert "another process is running" in process.stderr
    assert not (tmp_path / "config.yaml").exists()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short"])
def test_a_damaged_checkpoint_is_named_and_kept(content, finished, capsys):
    (finished / "result.json").unlink()
    (finished / "checkpoint.npz").write_bytes(content)
    assert main(short_command(finished)) == 2
    assert "checkpoint.npz is cut short" in (message := capsys.readouterr().err)
    assert "delete it to train this run again" in message
    assert (finished / "checkpoint.npz").read_bytes() == content
