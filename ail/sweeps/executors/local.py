"""A worker pinned to each core of this machine, or to each GPU, or one for a TPU."""

import logging
import queue
import threading
from collections.abc import Sequence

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
        self._jobs = queue.SimpleQueue[Job | None]()
        self._back = queue.SimpleQueue[tuple[int, str | Exception | None]]()
        self._out: set[int] = set()
        self._threads = [
            threading.Thread(target=self._serve, args=[worker], daemon=True)
            for worker in self._workers
        ]
        for thread in self._threads:
            thread.start()

    def gpu_memory(self) -> int | None:
        """Return what JAX may use of the smallest GPU, shared among the workers that it has."""
        return self._layout.gpu_memory

    def submit(self, jobs: Sequence[Job]) -> set[int]:
        """Queue jobs for the next free workers."""
        for job in jobs:
            self._out.add(job.number)
            self._jobs.put(job)
        return {job.number for job in jobs}

    def poll(self) -> News:
        """Wait for a job to come back, or for a second."""
        try:
            number, cut = self._back.get(timeout=1 if self._out else 0)
        except queue.Empty:
            return News(set(self._out), {})
        if isinstance(cut, Exception):
            raise cut
        self._out.remove(number)
        return News(set(self._out), {number: cut} if cut else {})

    def close(self) -> None:
        """Stop the jobs once they have written checkpoints."""
        if self._out:
            log.warning("stopping, once the workers have written their checkpoints.")
        for worker in self._workers:
            worker.stop()
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, worker: Worker) -> None:
        while job := self._jobs.get():
            try:
                self._back.put((job.number, worker.run(job)))
            except Exception as error:
                self._back.put((job.number, error))
        worker.close()
