"""Which code does the arithmetic: the choice, and the choice in force while JAX traces."""

import contextlib
import functools
import logging
from typing import NamedTuple

import jax

from ail.errors import InputError
from ail.kernels.build import SETS, UnavailableError, runnable
from ail.kernels.library import load
from ail.machine.host import threads

_log = logging.getLogger(__name__)


class Backend(NamedTuple):
    """The kernels (xla or native), their products' precision and their instruction set."""

    kernels: str
    precision: str
    instructions: str | None = None
    native_keys: bool = True
    """If off, random keys are JAX's own, which give the same numbers more slowly."""
    threads: int = 1
    """The most that a native call may use. Their number changes no result."""


XLA = Backend("xla", "float32")
# JAX keys its caches by this, so a function traced under one backend is not reused under another.
_in_force = jax.make_user_context(XLA)


def using(backend: Backend) -> contextlib.AbstractContextManager[None]:
    """Return a context in which networks, Adam and `random_key` are traced for `backend`."""
    return _in_force(backend)


def in_force() -> Backend:
    """Return the backend of the innermost `using` on this thread, or else `XLA`."""
    return _in_force.value


def choose(kernels: str, precision: str, platform: str) -> Backend:
    """Return the backend for the settings `kernels` and `precision`, on a device's platform.

    Native kernels are compiled, if the cache lacks them, and loaded.
    """
    precision = "float32" if precision == "auto" else precision
    bfloat16 = precision == "bfloat16"
    if platform != "cpu":
        if kernels == "native":
            raise InputError(
                f"kernels=native runs on a CPU, and this run is on a {platform.upper()}. "
                "Set kernels=auto, or device=cpu."
            )
        return Backend("xla", precision)
    if kernels == "xla":
        if bfloat16:
            raise InputError(
                "on a CPU, precision=bfloat16 needs the native kernels. Set kernels=auto, or "
                "precision=float32."
            )
        return XLA

    found = _native(bfloat16)
    if isinstance(found, Backend):
        return found._replace(threads=threads())
    if bfloat16:
        raise InputError(f"precision=bfloat16 needs native kernels, but {found}; or use float32.")
    if kernels == "native":
        raise InputError(f"kernels=native cannot be used: {found}; or set kernels=auto.")
    _give_notice(found)
    return XLA


@functools.cache
def _native(bfloat16: bool) -> Backend | str:
    """Return the fastest native backend, or why there is none. A failure is not tried again."""
    sets = [name for name in runnable() if SETS[name].bfloat16 == bfloat16]
    if not sets:
        needed = "bfloat16 products" if bfloat16 else "AVX2, AVX-512 or NEON"
        return f"this system reports no {needed}. Use another machine"
    try:
        load(sets[0])
    except UnavailableError as error:
        return str(error)
    return Backend("native", "bfloat16" if bfloat16 else "float32", sets[0])


@functools.cache
def _give_notice(reason: str) -> None:
    _log.warning(
        "Training without the native kernels, which is slower: %s; or set kernels=xla to silence "
        "this.",
        reason,
    )
