"""Where this machine keeps what ail downloads and compiles, and its kind of processor."""

import contextlib
import functools
import hashlib
import math
import os
import platform
from pathlib import Path

import platformdirs

from ail.errors import InputError

ONE_XLA_THREAD = {"PJRT_NPROC": "1"}
"""The environment to start JAX in, since the number of XLA's threads would change the rounding."""
_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cache_folder() -> Path:
    """Return the folder that `AIL_CACHE` names, or else the platform's place for caches."""
    return Path(os.environ.get("AIL_CACHE") or platformdirs.user_cache_dir("ail")).expanduser()


@functools.cache
def processor_features() -> frozenset[str]:
    """Return the instruction sets that Linux lists for this processor. Other systems list none."""
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return frozenset(line.partition(":")[2].split())
    return frozenset()


def processor() -> str:
    """Name this kind of processor, since code compiled for another may not run on it."""
    features = " ".join(sorted(processor_features()))
    return f"{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


def cores() -> list[int]:
    """Return the cores that this process may use, or as many as a container's quota allows."""
    affinity = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))
    found = sorted(affinity(0))
    with contextlib.suppress(OSError, ValueError):  # no such file, or no limit in it
        quota, period = map(int, _QUOTA.read_text().split())
        return found[: math.ceil(quota / period)]
    return found


def threads() -> int:
    """Return how many threads a run may keep busy: `AIL_THREADS`, or else one for each core."""
    given = os.environ.get("AIL_THREADS", "").strip()
    if given and not (given.isdecimal() and int(given)):
        raise InputError(f"AIL_THREADS is '{given}'. Give a whole number above 0, or unset it.")
    return int(given or len(cores()))


def keep_xla_to_one_thread() -> None:
    """This takes effect only if nothing in the process has used JAX yet."""
    os.environ.update(ONE_XLA_THREAD | os.environ)
