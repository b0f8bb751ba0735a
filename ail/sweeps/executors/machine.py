"""The cores and GPUs that this process may use, found without starting JAX."""

import contextlib
import math
import os
import subprocess
from importlib import metadata
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> list[int]:
    """Return the cores, or as many of them as a container's quota can keep busy."""
    affinity = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))
    found = sorted(affinity(0))
    with contextlib.suppress(OSError, ValueError):  # no such file, or no limit in it
        quota, period = map(int, _QUOTA.read_text().split())
        return found[: math.ceil(quota / period)]
    return found


def gpus() -> dict[str, int]:
    """Return the free bytes of each NVIDIA GPU that JAX could use, by the name that CUDA takes."""
    if not _jax_has_cuda():
        return {}
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return {}
    rows = [line.split(", ") for line in lines.splitlines()]
    free = {name: int(mib) * 2**20 for *names, mib in rows if mib.isdigit() for name in names}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(row[1] for row in rows))
    # A slice of a GPU is not listed, so nothing is known of its memory.
    names = [name.strip() for name in visible.split(",")]
    return {name: free.get(name, 0) for name in names if name not in ("", "-1")}


def _jax_has_cuda() -> bool:
    names = (dist.name.replace("_", "-") for dist in metadata.distributions())
    return os.environ.get("JAX_PLATFORMS") != "cpu" and any(n.startswith("jax-cuda") for n in names)
