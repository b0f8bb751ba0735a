import gc
import os
import shutil
import socket
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import settings

# Set before JAX is imported, here and in the processes that tests start.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("AIL_THREADS", "1")  # each core has a process of tests
os.environ["PJRT_NPROC"] = "1"  # as in a command, whichever test starts JAX
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"  # tests mostly wait for compiling
if metadata.version("jaxlib").startswith("0.10."):  # the older emitter, gone since, compiles sooner
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
# No test may reach the real address, even by mistake.
os.environ["AIL_MIRROR"] = "not an address"

gc.set_threshold(200_000, 50, 100)  # tracing leaves so many objects that searching them is slow

settings.register_profile("ail", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("ail")


def pytest_configure(config):
    """Compile each program, and the kernels, once for all workers and the processes they start."""
    if hasattr(config, "workerinput"):  # it inherits the variables
        return
    folder = os.environ.get("AIL_TEST_CACHE") or tempfile.mkdtemp(prefix="ail-tests-")
    if "AIL_TEST_CACHE" not in os.environ:
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["AIL_CACHE"] = folder
    os.environ["JAX_COMPILATION_CACHE_DIR"] = os.path.join(folder, "programs")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Fail a test in which anything looks up another host, as TFDS is apt to."""
    look_up, strays = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror("tests use no network")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not strays


@pytest.fixture(scope="session")
def samples():
    """The folder of real files written by other people's software."""
    if not os.environ.get("AIL_TEST_DATA"):
        pytest.skip("AIL_TEST_DATA does not name a folder of sample datasets")
    return Path(os.environ["AIL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """A short finished run, which tests read and never change."""
    import ail
    from tests.helpers import SHORT_RUN

    return ail.run("hopper", out=tmp_path_factory.mktemp("unbroken"), settings=SHORT_RUN).directory


@pytest.fixture
def finished(unbroken, tmp_path):
    """A copy of that run, to do anything with."""
    return shutil.copytree(unbroken, tmp_path / "finished")


@pytest.fixture
def own_modules(tmp_path, monkeypatch):
    """A working folder for a user's modules, which are forgotten afterwards."""
    folder = tmp_path / "own"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("ail.settings.plugins._folders", [])
    yield folder
    for path in tmp_path.rglob("*.py"):
        sys.modules.pop(path.stem, None)
