"""A contestant's side of a contest. It needs no library, so that any environment can import it.

The contestant says when its first update is done. Then, for each number of seconds on its input,
it works that long and answers with its rate.
"""

import json
import os
import resource
import sys
import time
from collections.abc import Callable

LEARNING_STARTS = 256
"""The step at which every contestant begins its updates."""


def serve(advance: Callable[[], float], **facts: object) -> None:
    """Run laps of `advance`, which does one whole cycle of work and returns how much that was."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a library prints is no answer
    advance()
    print(json.dumps(facts), file=answers)
    for line in sys.stdin:
        start, done = time.perf_counter(), 0.0
        while (elapsed := time.perf_counter() - start) < float(line):
            done += advance()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        print(json.dumps({"rate": done / elapsed, "peak_mb": peak / 1e6}), file=answers)
