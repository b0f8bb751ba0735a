"""NVIDIA's GPUs, and which of JAX's builds run on them.

The Makefile imports this before anything is installed, so it keeps to the standard library.
"""

import os
import subprocess
from importlib import metadata
from typing import NamedTuple

from ail.errors import missing_extra

_FIELDS = "index,uuid,memory.free,driver_version,compute_cap"


class Gpu(NamedTuple):
    """A GPU as `nvidia-smi` lists it."""

    number: str
    uuid: str
    free: int
    driver: int
    capability: float


class Build(NamedTuple):
    """One of JAX's builds for CUDA, with the oldest driver and compute capability that it takes."""

    extra: str
    plugin: str
    driver: int
    capability: float

    def runs_on(self, gpu: Gpu) -> bool:
        """Whether the GPU and its driver are new enough."""
        return gpu.driver >= self.driver and gpu.capability >= self.capability


_BUILDS = (
    Build("cuda", "jax-cuda13-plugin", 580, 7.5),
    Build("cuda12", "jax-cuda12-plugin", 525, 5.2),
)


def listed() -> list[Gpu]:
    """Return the machine's GPUs. A driver too old for any build cannot answer, and lists none."""
    query = ["nvidia-smi", f"--query-gpu={_FIELDS}", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.replace(" ", "").split(",") for line in done.stdout.splitlines())
    return [_gpu(*row) for row in rows if len(row) == len(Gpu._fields)]


def best_extra() -> str:
    """Return the newest extra that runs on the most GPUs here, or nothing if none runs on any."""
    gpus = listed()
    best = max(_BUILDS, key=lambda build: sum(map(build.runs_on, gpus)))
    return best.extra if any(map(best.runs_on, gpus)) else ""


def usable() -> dict[str, int]:
    """Return the free bytes of each visible GPU that JAX can use, by the name that CUDA takes."""
    platforms = os.environ.get("JAX_PLATFORMS")
    if not (builds := _installed()) or (
        platforms and not {"cuda", "gpu"} & {*platforms.split(",")}
    ):
        return {}
    # Whoever names the platform may know better, as under NVIDIA's forward compatibility.
    return {
        name: gpu.free
        for name, gpu in _visible().items()
        if platforms or any(build.runs_on(gpu) for build in builds)
    }


def obstacle() -> str | None:
    """Say why JAX can use none of the visible GPUs, if its build is the cause, and the remedy."""
    gpus = list(_visible().values())
    if not gpus or any(build.runs_on(gpu) for build in _installed() for gpu in gpus):
        return None
    what = f"a GPU of compute capability {gpus[0].capability} under driver {gpus[0].driver}"
    if not (extra := best_extra()):
        return f"none of JAX's builds runs on {what}"
    others = "".join(f" (first uninstall {build.plugin})" for build in _installed())
    return f"{missing_extra(what, extra)}{others}"


def _gpu(number: str, uuid: str, mebibytes: str, driver: str, capability: str) -> Gpu:
    def known(text: str) -> float:  # and not "[N/A]"
        return float(text) if text[:1].isdigit() else 0

    major = int(known(driver.partition(".")[0]))
    return Gpu(number, uuid, int(known(mebibytes)) * 2**20, major, known(capability))


def _installed() -> list[Build]:
    return [
        build for build in _BUILDS if any(True for _ in metadata.distributions(name=build.plugin))
    ]


def _visible() -> dict[str, Gpu]:
    gpus = listed()
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return {gpu.uuid: gpu for gpu in gpus}
    visible = {}
    for name in map(str.strip, given.split(",")):
        if name.startswith("MIG-"):  # a slice is not listed, so nothing is known of its memory
            named = [gpu._replace(free=0) for gpu in gpus]
        else:
            named = [g for g in gpus if name == g.number or (name and g.uuid.startswith(name))]
        if not named:  # CUDA reads no further either
            break
        visible[name] = named[0]
    return visible
