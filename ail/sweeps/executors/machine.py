"""Share this machine's cores and accelerators among workers, without starting JAX in this one."""

import logging
from typing import NamedTuple

from ail.errors import InputError
from ail.machine import nvidia
from ail.machine.host import cores
from ail.sweeps.executors.base import Request
from ail.sweeps.worker import NO_GPU, Place

log = logging.getLogger(__name__)


class Layout(NamedTuple):
    """Where each worker runs."""

    places: list[Place]
    gpu_memory: int | None = None
    """What JAX may use of the smallest GPU, shared among the workers that it has."""


def lay_out(request: Request) -> Layout:
    """Return a worker for each GPU, one for a TPU, or else one for each core or run."""
    workers, devices = request.workers, request.devices
    if "tpu" in devices or ("auto" in devices and nvidia.usable("tpu")):
        if (workers or 1) > 1:
            raise InputError("only one process can hold a TPU. Drop --workers, or set device=cpu.")
        return Layout(places(1, cores(), []))
    wanted = devices != {"cpu"}
    if wanted and (free := nvidia.usable()):
        count = workers or len(free)
        share = min(free.values()) // -(-count // len(free))
        return Layout(places(count, cores(), list(free)), share)
    why = nvidia.obstacle() if wanted else None
    if "gpu" in devices:
        why = why or "none is visible or new enough, or JAX_PLATFORMS leaves it out"
        raise InputError(f"device is gpu, but JAX can use no GPU here: {why}. Or set device=cpu.")
    on_cores = places(min(workers or len(cores()), max(1, request.runs)), cores(), [])
    if why:
        log.warning("the sweep runs on the CPU, since %s.", why)
        on_cores = [place._replace(gpu=NO_GPU) for place in on_cores]
    return Layout(on_cores)


def places(count: int, cores: list[int], gpus: list[str]) -> list[Place]:
    """Give each worker its share of the cores, so that none stands idle, and any GPU in turn."""
    shares = (tuple(cores[i % len(cores) :: count]) for i in range(count))
    return [Place(share, gpus[i % len(gpus)] if gpus else None) for i, share in enumerate(shares)]
