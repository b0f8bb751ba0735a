"""Where this machine keeps what ail downloads and compiles, and its kind of processor."""

import contextlib
import functools
import hashlib
import os
import platform
from pathlib import Path

import platformdirs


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
