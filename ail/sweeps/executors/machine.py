"""The cores and GPUs that this process may use, found without starting JAX."""

import os
import subprocess
from importlib import metadata

from ail.machine import cores

__all__ = ["cores", "gpus"]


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
