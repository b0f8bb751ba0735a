"""Which of JAX's builds suits NVIDIA's GPUs here, and which accelerators JAX can use.

The Makefile imports this before anything is installed, so it keeps to the standard library.
"""

import csv
import os
import re
import subprocess
import sys
from importlib import metadata

from ail.errors import missing_extra

_BUILDS = {"cuda": ("jax-cuda13-plugin", 580, 7.5), "cuda12": ("jax-cuda12-plugin", 525, 5.2)}
"""Each extra's package, and the oldest driver and compute capability that it takes."""
_ASK_JAX = """
import contextlib, jax
for device in jax.local_devices():
    with contextlib.suppress(RuntimeError):  # the build is too new for this one
        (jax.device_put(1, device) + 1).block_until_ready()
        print(device.platform, device.local_hardware_id or 0, device.memory_stats()["bytes_limit"])
"""


def best_extra() -> str:
    """Return the newest extra that runs on the most GPUs here, or nothing if none runs on any."""
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        rows = csv.reader(subprocess.check_output(query, text=True, timeout=60).splitlines())
        gpus = [(int(driver.partition(".")[0]), float(kind)) for driver, kind in rows]
    except (OSError, ValueError, subprocess.SubprocessError):  # none, or too old to answer
        return ""
    counts = {
        extra: sum(driver >= least_driver and kind >= least_kind for driver, kind in gpus)
        for extra, (_, least_driver, least_kind) in _BUILDS.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ""


def obstacle() -> str | None:
    """Say which extra the GPUs here need, if it is not the one that is installed."""
    if not (extra := best_extra()) or _installed(_BUILDS[extra][0]):
        return None
    others = [package for package, *_ in _BUILDS.values() if _installed(package)]
    return f"{missing_extra('the GPU', extra)}" + "".join(f" (first uninstall {p})" for p in others)


def usable(platform: str = "gpu") -> dict[str, int]:
    """Return the bytes that JAX may use on each `gpu` or `tpu`, by the name that CUDA takes.

    JAX is asked in another process, since this one would keep the devices from its workers.
    """
    packages = ["libtpu"] if platform == "tpu" else [package for package, *_ in _BUILDS.values()]
    if not any(map(_installed, packages)):
        return {}
    variables = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    said = subprocess.run([sys.executable, "-c", _ASK_JAX], capture_output=True, env=variables)
    rows = re.findall(rf"^{platform} (\d+) (\d+)$", said.stdout.decode(), re.MULTILINE)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") if platform == "gpu" else None
    return {visible.split(",")[int(n)].strip() if visible else n: int(size) for n, size in rows}


def _installed(package: str) -> bool:
    return any(True for _ in metadata.distributions(name=package))
