"""A worker pinned to each core of this machine, or to each GPU, or one for a TPU."""

import logging
from collections.abc import Sequence
from concurrent import futures

from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors.base import Executor, News, Request
from ail.sweeps.executors.machine import lay_out
from ail.sweeps.job import Job
from ail.sweeps.worker import Worker

log = logging.getLogger(__name__)


class Local(Executor):
    """Each worker is watched by a thread of the launcher's, and dies with it."""

    def __init__(self, sweep: SweepDirectory, request: Request) -> None:
        self._layout = lay_out(request)
        self._workers = [Worker(place) for place in self._layout.places]
        self.capacity = self.workers = len(self._workers)
        self._threads, self._idle = futures.ThreadPoolExecutor(self.workers), self._workers.copy()
        self._out: dict[int, futures.Future[str | None]] = {}

    def gpu_memory(self) -> int | None:
        """Return what JAX may use of the smallest GPU, shared among the workers that it has."""
        return self._layout.gpu_memory

    def submit(self, jobs: Sequence[Job]) -> set[int]:
        """Queue jobs for the next free workers."""
        self._out |= {job.number: self._threads.submit(self._run, job) for job in jobs}
        return {job.number for job in jobs}

    def poll(self) -> News:
        """Wait for a job to come back, or for a second."""
        futures.wait(self._out.values(), 1, futures.FIRST_COMPLETED)
        back = [number for number, future in self._out.items() if future.done()]
        cut = {number: self._out.pop(number).result() for number in back}
        return News(set(self._out), cut)

    def close(self) -> None:
        """Stop the jobs once they have written checkpoints."""
        if self._out:
            log.warning("stopping, once the workers have written their checkpoints.")
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _run(self, job: Job) -> str | None:
        worker = self._idle.pop()  # there are as many as there are threads
        try:
            return worker.run(job)
        finally:
            self._idle.append(worker)
