"""The limits on this process's memory, and the refusal of what needs more."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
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


def check_fit(needs: Mapping[str, int], reserved: int, within: Iterable[Limit], keys: str) -> None:
    """Refuse needs that together pass a limit, and name the largest and the `keys` to lower.

    `reserved` are further bytes of addresses.
    """
    for limit in sorted(within):
        if (size := sum(needs.values()) + reserved * limit.on_addresses) > limit.size:
            raise InputError(
                f"this needs at least {size / 1e9:,.1f} GB of memory, above all for "
                f"{max(needs, key=needs.__getitem__)}, which is more than the "
                f"{limit.size / 1e9:,.1f} GB {limit.source}. Lower {keys}."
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
