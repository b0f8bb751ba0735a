"""Accelerators, as mocks of `nvidia-smi`, of JAX's plugins and of Dask's client show them."""

import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import jax
import pytest

import ail
from ail.agent.device import find_device
from ail.machine import nvidia
from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors import find_executor, machine
from ail.sweeps.executors.base import Request
from ail.sweeps.options import DaskOptions, Options
from ail.sweeps.worker import NO_GPU, Place, Worker

ROOT, MIB = Path(__file__).parents[2], 2**20
A100, V100, K80 = "580.65.06, 8.0", "580.65.06, 7.0", "580.65.06, 3.7"
OLD_DRIVER = "535.104.05, 8.0"
CUDA_13 = "jax_cuda13_plugin"
JAX = """
class Device:
    def __init__(self, number):
        self.platform, self.local_hardware_id = "{platform}", number
    def memory_stats(self):
        return dict(bytes_limit=(self.local_hardware_id + 1) * 1000 * 2**20)
    def __add__(self, other):
        return self
    def block_until_ready(self):
        if not {works}[self.local_hardware_id]:
            raise RuntimeError("no kernel image")
local_devices = lambda: map(Device, range(len({works})))
device_put = lambda value, device: device
"""


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Return what gives a machine of 32 cores some GPUs, and JAX a build for a version of CUDA."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("JAX_PLATFORMS")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(machine, "cores", lambda: list(range(32)))
    monkeypatch.syspath_prepend(tmp_path)

    def equip(gpus, package=None, works=(), platform="gpu"):
        """JAX has a device for each of `works`, and can compute on those that are true."""
        (tmp_path / "nvidia-smi").write_text("\n".join(["#!/bin/sh", *map("echo {}".format, gpus)]))
        (tmp_path / "nvidia-smi").chmod(0o755)
        if package:
            (tmp_path / f"{package}-1.dist-info").mkdir(exist_ok=True)
            (tmp_path / "mock").mkdir(exist_ok=True)
            (tmp_path / "mock/jax.py").write_text(JAX.format(works=works, platform=platform))
            monkeypatch.setenv("PYTHONPATH", str(tmp_path / "mock"))
            monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    return equip


def layout(device="auto", workers=None):
    return machine.lay_out(Request(Options(), workers, {device}))


@pytest.mark.skipif(not shutil.which("make"), reason="it needs make")
@pytest.mark.parametrize(
    ("gpus", "extras"),
    [
        ([A100], ".[dev,cuda]"),
        ([V100], ".[dev,cuda12]"),
        ([OLD_DRIVER], ".[dev,cuda12]"),
        ([A100, V100], ".[dev,cuda12]"),
        ([A100, K80], ".[dev,cuda]"),
        ([K80], ".[dev]"),
        ([], ".[dev]"),
    ],
)
def test_make_chooses_the_build_by_driver_and_capability(gpus, extras, host):
    host(gpus)
    command = ["make", "--dry-run", "--always-make", "install", f"PYTHON={sys.executable}"]
    variables = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    assert f"'{extras}'" in subprocess.check_output(command, cwd=ROOT, env=variables, text=True)


@pytest.mark.parametrize(("gpu", "cuda"), [(V100, CUDA_13), (OLD_DRIVER, CUDA_13), (V100, None)])
def test_a_gpu_that_jax_cannot_use_leaves_a_worker_on_each_core(gpu, cuda, host, caplog):
    host([gpu], cuda, [False])
    assert layout() == ([((core,), NO_GPU) for core in range(32)], None)
    assert "needs the cuda12 extra" in caplog.text
    with pytest.raises(ail.InputError, match="needs the cuda12 extra"):
        layout("gpu")


def test_workers_share_the_gpus_that_are_usable_and_visible(host, monkeypatch):
    host([A100, V100, A100], CUDA_13, [True, False, True])
    assert [place.gpu for place in layout().places] == ["0", "2"]
    assert layout(workers=4).gpu_memory == 500 * MIB
    assert layout("cpu") == ([((core,), None) for core in range(32)], None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7, GPU-2f,MIG-a")
    assert nvidia.usable() == {"7": 1000 * MIB, "MIG-a": 3000 * MIB}


def test_a_worker_without_a_usable_gpu_starts_jax_on_the_cpu(host, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda command, env, **_: env)
    assert Worker(Place((0,), NO_GPU))._start()["JAX_PLATFORMS"] == "cpu"
    assert "JAX_PLATFORMS" not in Worker(Place((0,), "1"))._start()


def test_a_worker_has_a_thread_for_each_of_its_cores(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda command, env, **_: env["AIL_THREADS"])
    for name in ("AIL_THREADS", "SLURM_CPUS_PER_TASK"):
        monkeypatch.delenv(name, raising=False)
    assert [Worker(Place(cores))._start() for cores in [(), (3,), (0, 2)]] == ["1", "1", "2"]
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert Worker()._start() == "4"


def test_few_runs_share_out_the_cores(host):
    host([])
    places = machine.lay_out(Request(Options(), None, {"cpu"}, runs=4)).places
    assert [len(place.cores) for place in places] == [8] * 4


def test_a_tpu_gets_one_worker(host):
    host([])
    assert layout("tpu").places == [Place(tuple(machine.cores()))]
    with pytest.raises(ail.InputError, match="only one process"):
        layout("tpu", workers=2)
    for works, count in {True: 1, False: 32}.items():
        host([], "libtpu", [works], "tpu")
        assert len(layout().places) == count


@pytest.fixture
def dask(monkeypatch, tmp_path):
    """Return what makes the Dask executor on a mock client, whose workers see the given GPUs."""
    from ail.sweeps.executors import dask

    class Mock(types.SimpleNamespace):
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

    def make(address=None, workers=None, seen=None):
        def client(cluster, **_):
            names = seen or range(cluster.n_workers)
            return Mock(nthreads=lambda: dict.fromkeys(names, 1), run=lambda _: seen)

        monkeypatch.setattr(dask.distributed, "LocalCluster", Mock)
        monkeypatch.setattr(dask.distributed, "Client", client)
        options = Options(dask=DaskOptions(address=address))
        return dask.Dask(SweepDirectory(tmp_path), Request(options, workers, {"auto"}))

    return make


def test_dasks_local_cluster_shares_the_gpus_as_the_local_executor_does(host, dask):
    host([A100, A100], CUDA_13, [True, True])
    assert (dask().workers, dask().gpu_memory()) == (2, 1000 * MIB)
    assert (dask(workers=8).workers, dask(workers=8).gpu_memory()) == (8, 250 * MIB)


def test_dasks_workers_on_one_gpu_of_one_host_share_it(dask):
    seen = {"tcp://a:1": {"0": 900}, "tcp://b:1": {"0": 900}, "tcp://b:2": {"1": 900}}
    assert dask("scheduler", seen=seen).gpu_memory() == 900
    assert dask("scheduler", seen=seen | {"tcp://b:3": {"0": 900, "1": 900}}).gpu_memory() == 450
    assert dask("scheduler", seen=seen | {"tcp://c:1": {}}).gpu_memory() is None


BROKEN_CUDA = """
import ail, jax
from jax._src import hardware_utils, xla_bridge
from ail.agent.device import find_device

def start():
    print("CUDA starts")
    raise RuntimeError("the driver is too old")

xla_bridge._discover_and_register_pjrt_plugins = lambda: None
xla_bridge._backend_factories.pop("tpu", None)
xla_bridge.register_backend_factory("cuda", start, priority=200, fail_quietly=True)
hardware_utils.has_visible_nvidia_gpu = lambda: True
print(find_device("cpu").platform, int(jax.numpy.ones(2).sum()))
try:
    find_device("gpu")
except ail.InputError as error:
    print(error)
"""


def test_cuda_starts_only_when_asked_for_and_its_failure_is_told(host):
    host([V100])
    lines = subprocess.check_output([sys.executable, "-c", BROKEN_CUDA], text=True).splitlines()
    assert lines[:2] == ["cpu 2", "CUDA starts"]
    assert "the driver is too old" in lines[2]


def test_a_failure_to_start_any_device_is_told(monkeypatch):
    def devices(_):
        raise RuntimeError("Unable to initialize backend 'tpu': it is in use")

    monkeypatch.setattr(jax, "devices", devices)
    with pytest.raises(ail.InputError, match="it is in use"):
        find_device("auto")


AS_ON_WINDOWS = """
import os, signal, sys
import asyncio, filelock, psutil, subprocess
for name in ("SIGKILL", "SIGUSR1", "SIGUSR2", "SIGHUP"):
    delattr(signal, name)
sys.modules["resource"] = None
del os.sysconf
from ail.cli.main import main
sys.exit(main(["status", sys.argv[1]]))
"""


def test_without_posix_signals_status_works_and_a_sweep_is_refused(monkeypatch):
    command = [sys.executable, "-c", AS_ON_WINDOWS, ROOT / "tests/released/first/sweep"]
    assert "1 of 2 runs done" in subprocess.check_output(command, text=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        with pytest.raises(ail.InputError, match="Linux or macOS"):
            find_executor("local")
