"""The limits on this process's memory, and the refusal of what needs more."""

import contextlib
import decimal
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from ail.errors import InputError

_PROCESS, _GROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")


class Limit(NamedTuple):
    """So many bytes, and what sets them, in words that follow the amount."""

    size: int
    source: str
    on_addresses: bool = False
    """Whether memory that is reserved and never touched counts against it."""


class Need(NamedTuple):
    """The least that something takes, and the settings or flags that decide it."""

    size: int
    what: str
    keys: str
    reserved: int = 0
    """Further bytes of addresses."""


def limits() -> list[Limit]:
    """Return each limit that can be found."""
    found = [Limit(psutil.virtual_memory().total, "that this machine has")]
    found += [Limit(size, "that its container or job may use") for size in _group_limits()]
    if psutil.LINUX:
        process, caps = psutil.Process(), {"v": psutil.RLIMIT_AS, "d": psutil.RLIMIT_DATA}
        taken = {"v": process.memory_info().vms, "d": process.memory_info().data}
        found += [
            Limit(max(0, size - taken[flag]), f"that `ulimit -{flag}` leaves", on_addresses=True)
            for flag, cap in caps.items()
            if (size := process.rlimit(cap)[0]) != psutil.RLIM_INFINITY
        ]
    return found


def check_fit(needs: Iterable[Need], within: Iterable[Limit]) -> None:
    """Refuse needs that together pass a limit, and name the largest."""
    needs = list(needs)
    for limit in sorted(within):
        sizes = [need.size + need.reserved * limit.on_addresses for need in needs]
        if sum(sizes) > limit.size:
            largest = needs[sizes.index(max(sizes))]
            raise InputError(
                f"this needs at least {_gigabytes(sum(sizes))} of memory, above all for "
                f"{largest.what}, which is more than the {_gigabytes(limit.size)} {limit.source}. "
                f"Lower {largest.keys}."
            )


def _group_limits() -> Iterator[int]:
    """Yield the limits of the process's control group and of those above it, in either version."""
    try:
        lines = (_PROCESS / "cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers not in ("", "memory"):
            continue
        name, path = "memory.limit_in_bytes" if controllers else "memory.max", Path(group[1:])
        for folder in (path, *path.parents):
            with contextlib.suppress(OSError, ValueError):  # hidden from a container, or "max"
                yield int((_GROUPS / controllers / folder / name).read_text())


def _gigabytes(size: int) -> str:
    amount = decimal.Decimal(size) / 10**9  # a size can be too large for a float
    return f"{amount:,.1f} GB" if amount < 10**9 else f"{amount:.1e} GB"
