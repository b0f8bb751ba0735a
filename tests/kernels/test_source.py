"""The C++ source without XLA: under the sanitisers, and on an emulated Arm processor."""

import platform
import shutil
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

from ail.kernels.build import FLAGS, SETS, SOURCE

pytestmark = pytest.mark.slow


@pytest.fixture
def drive(tmp_path):
    def results(compiler, instructions, *arguments, emulator="", threads="3"):
        tools = [command.split()[0] for command in (compiler, emulator) if command]
        if not all(map(shutil.which, tools)):
            pytest.skip(f"needs {' and '.join(tools)}")
        program, driver = tmp_path / "driver", Path(__file__).with_name("driver.cc")
        command = f"{compiler} {FLAGS} {SETS[instructions].flags}".split()
        folders = ["-I", jax.ffi.include_dir(), "-I", SOURCE.parent]
        subprocess.run([*command, *folders, driver, "-o", program], check=True)
        output = subprocess.check_output([*emulator.split(), program, threads, *arguments])
        return np.frombuffer(output, np.float32)

    return results


def test_the_sanitisers_find_nothing(drive, each_set):
    compiler = "c++ -fsanitize=address,undefined -fno-sanitize-recover=all"
    for arguments in [[], ["bfloat16"]][: 1 + SETS[each_set.instructions].bfloat16]:
        assert np.isfinite(drive(compiler, each_set.instructions, *arguments)).all()


def test_the_thread_sanitiser_finds_nothing(drive, native):
    # It cannot start where addresses are randomised widely.
    compiler, fixed = "c++ -fsanitize=thread", f"setarch {platform.machine()} -R"
    alone, shared = (
        drive(compiler, native.instructions, emulator=fixed, threads=threads) for threads in "13"
    )
    np.testing.assert_array_equal(shared, alone)


@pytest.mark.parametrize("instructions", ["neon", "neon-bf16"])
def test_neon_agrees_with_its_stand_in(drive, instructions):
    arguments = ["bfloat16"] * SETS[instructions].bfloat16
    compiler, emulator = "aarch64-linux-gnu-g++ -static", "qemu-aarch64 -cpu max"
    found = drive(compiler, instructions, *arguments, emulator=emulator)
    expected = drive("c++", "like-neon", *arguments)
    error = np.abs(found - expected) / (1 + np.abs(expected))
    # Only one side fuses its multiplications and additions. Now and then the last bit that differs
    # tips a rounding to bfloat16, or is magnified by the norm of a very narrow layer.
    assert np.quantile(error, 0.5 if arguments else 0.999) < 1e-5
    assert error.max() < 0.05
