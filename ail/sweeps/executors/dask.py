"""Tasks on a Dask cluster. The sweep's directory must be on a file system that workers share."""

import collections
import contextlib
import logging
import os
import threading
import time
from collections.abc import Sequence

import distributed
from distributed.comm.addressing import get_address_host

from ail.errors import InputError, StorageError
from ail.machine import nvidia
from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors import machine
from ail.sweeps.executors.base import Executor, News, Request, label
from ail.sweeps.job import Job
from ail.sweeps.worker import Place, Worker

_thread = threading.local()


class Dask(Executor):
    """On a scheduler that was already there, its tasks outlive the launcher.

    A task's key follows from its job, so the next launcher's submission joins the same task.
    """

    capacity = 2000

    def __init__(self, sweep: SweepDirectory, request: Request) -> None:
        self._sweep, self._on_gpus = sweep, request.devices != {"cpu"}
        self._futures: dict[int, distributed.Future[str | None]] = {}
        self._stack, self._seen = contextlib.ExitStack(), False
        # TFDS leaves a handler on the root logger, which would print all of Dask's chatter.
        logging.getLogger("distributed").propagate = False
        address = request.options.dask.address
        self._layout = machine.Layout([]) if address else machine.lay_out(request)
        try:
            cluster = address or self._stack.enter_context(local_cluster(len(self._layout.places)))
            client = distributed.Client(cluster, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address}: {error}. Check dask.address."
            ) from None
        self._client = self._stack.enter_context(client)
        self.workers = sum(client.nthreads().values()) or 1
        self.capacity = request.workers or self.capacity

    def gpu_memory(self) -> int | None:
        """Return the least that a thread has of its GPU, if every worker has one."""
        if self._layout.places or not self._on_gpus:
            return self._layout.gpu_memory
        found, threads = self._client.run(nvidia.usable), self._client.nthreads()
        if not (found and all(found.values())):
            return None
        free, sharing = {}, collections.Counter[tuple[str, str]]()
        for address, gpus in found.items():
            name = next(iter(gpus))  # JAX takes the first that it sees
            free[gpu := (get_address_host(address), name)] = gpus[name]
            sharing[gpu] += threads.get(address, 1)
        return min(free[gpu] // sharing[gpu] for gpu in free)

    def submit(self, jobs: Sequence[Job]) -> set[int]:
        """Submit a task for each job, the earlier ones to run first."""
        if not self._seen:
            self._check_shared()
        for job in jobs:
            key = f"{label(self._sweep)}-{job.number}"
            future = self._client.submit(
                _Task(job, self._layout.places), key=key, priority=-job.number
            )
            distributed.fire_and_forget(future)
            self._futures[job.number] = future
        return {job.number for job in jobs}

    def poll(self) -> News:
        """Collect the tasks that have ended."""
        time.sleep(1 if self._futures else 0)
        if self._client.status == "closed":
            raise InputError("the Dask scheduler has gone. Start it, and repeat the command.")
        cut = {}
        for number in [number for number, future in self._futures.items() if future.done()]:
            future = self._futures.pop(number)
            try:
                cut[number] = future.result()
            except StorageError:
                raise
            except Exception as error:
                cut[number] = f"its Dask task failed: {error!r}"
            future.release()
        note = "" if self._client.nthreads() else "the Dask scheduler has no workers"
        return News(set(self._futures), cut, note)

    def close(self) -> None:
        """Disconnect, and end a local cluster."""
        self._stack.close()

    def _check_shared(self) -> None:
        sees = self._client.run(os.path.exists, str(self._sweep.plan_path))
        if blind := [address for address, found in sees.items() if not found]:
            raise InputError(
                f"Dask's worker at {blind[0]} cannot see {self._sweep.path}. Choose an --out on "
                "a file system that the workers share."
            )
        self._seen = True


class _Task:
    """Holds a job, whose lists and mappings Dask would otherwise search for other tasks."""

    def __init__(self, job: Job, places: Sequence[Place]) -> None:
        self._job, self._places = job, places

    def __call__(self) -> str | None:
        if not hasattr(_thread, "worker"):
            # A local cluster names its workers by their numbers.
            place = self._places[int(distributed.get_worker().name)] if self._places else Place()
            _thread.worker = Worker(place)
        return _thread.worker.run(self._job)


def local_cluster(workers: int) -> distributed.LocalCluster:
    """Start a scheduler and its workers on this machine, listening on loopback only."""
    # With another host, or threads for workers, Dask calls a public address to learn its own.
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )
