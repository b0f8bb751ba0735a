"""What a measurement was made on."""

import contextlib
import platform
import re
from pathlib import Path


def processor() -> str:
    """Name the host's processor. Virtual machines give many the same name, so add its numbers."""
    with contextlib.suppress(OSError, KeyError):
        facts = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()
