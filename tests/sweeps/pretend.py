"""An executor that trains nothing, and leaves each run's settings and a made-up result."""

import dataclasses

from ail.config.run import Config
from ail.runs.result import Result
from ail.settings.tree import apply
from ail.sweeps.executors.base import Executor, News
from ail.training.setup import Preparer


def pretending(given):
    """Return its class. It adds the jobs to `given`, and loses those with a patience of 1."""

    class Pretend(Executor):
        capacity = workers = 2

        def __init__(self, sweep, request):
            self.sweep, self.preparer = sweep, Preparer()

        def gpu_memory(self):
            return None

        def submit(self, jobs):
            given.extend(jobs)
            for job in (job for job in jobs if job.patience > 1):
                for run, settings in zip(job.runs, job.settings, strict=True):
                    identity = self.preparer.identify(apply(Config(), settings))
                    result = end(self.sweep, run, score=run.trial / 10)
                    directory = self.sweep.run(run)
                    identity.begin(directory)
                    directory.write_result(dataclasses.replace(result, demos_sha256=identity.demos))
            return {job.number for job in jobs}

        def poll(self):
            return News(set(), {})

        def close(self):
            pass

    return Pretend


def end(sweep, run, score=None, status="finished"):
    directory = sweep.run(run)
    directory.path.mkdir(parents=True, exist_ok=True)
    figures = dict.fromkeys(("final_score", "average_score", "final_return"), score)
    figures |= {"random_return": 0.0, "expert_return": 1.0}
    result = Result(directory=directory.path, status=status, steps=1, total_seconds=60, **figures)
    directory.write_result(result)
    return result
