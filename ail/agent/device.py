"""Choose where the compiled code runs, and how precisely."""

import contextlib
import functools
import itertools
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.extend.backend
from jax.experimental.compilation_cache import compilation_cache

from ail.errors import InputError
from ail.kernels import XLA, Backend, using
from ail.machine import nvidia
from ail.machine.host import cache_folder, processor

log = logging.getLogger(__name__)

# Left to itself, XLA on a GPU picks its kernels by timing them and adds in any order, so that two
# processes round differently and a resumed run would drift from an unbroken one.
_REPEATABLE = "--xla_gpu_deterministic_ops"
# Left to itself, JAX rounds a product's inputs to TF32 on a recent GPU and to bfloat16 on a TPU.
_PRODUCTS = {"float32": "float32", "bfloat16": "BF16_BF16_F32"}
_CACHE_BYTES = 2**30
_WORTH_CACHING = 0.1  # seconds of compiling
_platforms_before: list[str | None] = []
"""What JAX was to start before `keep_to_cpu`, once that has changed it."""


def find_device(name: str) -> Any:
    """Return the first device of the named kind, or JAX's own choice for `auto`.

    The settings made here take effect only if nothing in the process has used JAX yet.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if flags and not flags.startswith("--"):  # XLA takes that for a file of flags
        try:
            flags = Path(flags).read_text()
        except (OSError, ValueError):
            raise InputError(f"XLA_FLAGS is {flags}, which is no flag and no text file.") from None
    if _REPEATABLE not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {_REPEATABLE}=true".strip()
    _keep_compiled_programs()
    if name == "cpu":
        keep_to_cpu()
    elif name != "auto" and _platforms_before:  # a program goes on from a CPU to an accelerator
        if list(jax.extend.backend.backends()) == ["cpu"]:
            jax.extend.backend.clear_backends()
        jax.config.update("jax_platforms", _platforms_before.pop())
    try:
        device = jax.devices(None if name == "auto" else name)[0]
    except (RuntimeError, AssertionError) as error:  # the second, if JAX_PLATFORMS leaves none
        raise InputError(f"device is {name}, but JAX finds none. {_failure(name, error)}") from None
    if device.platform == "cpu" and not jax.config.values["jax_platforms"]:
        _note_idle_gpus()
    return device


def keep_to_cpu() -> None:
    """Have JAX start no accelerator, as it otherwise does whichever device is asked for."""
    if (before := jax.config.values["jax_platforms"]) != "cpu":
        _platforms_before.append(before)
        jax.config.update("jax_platforms", "cpu")


@contextlib.contextmanager
def computing_on(backend: Backend) -> Iterator[None]:
    """Trace the code inside for a backend's kernels and precision."""
    # With native kernels, the few products that they leave to XLA stay in float32.
    products = _PRODUCTS[backend.precision if backend.kernels == "xla" else "float32"]
    # Without jit, XLA's own operations show which of them makes a NaN.
    with (
        using(XLA if jax.config.values["jax_disable_jit"] else backend),
        jax.default_matmul_precision(products),
    ):
        yield


def _failure(name: str, error: Exception) -> str:
    """Return JAX's reason for having no device, and the remedy."""
    if name == "gpu":
        try:
            jax.devices("cuda")  # only under this name does it tell why CUDA did not start
        except (RuntimeError, AssertionError) as closer:
            error = closer
    said = f"It says: {str(error).rstrip('.')}. " if str(error) else ""
    why = nvidia.obstacle() if name != "tpu" else None
    remedy = why[0].upper() + why[1:] if why else "Check JAX's installation and JAX_PLATFORMS"
    return f"{said}{remedy}. Or set device=cpu."


@functools.cache
def _note_idle_gpus() -> None:
    if why := nvidia.obstacle():
        log.warning("this runs on the CPU, since %s.", why)


@functools.cache
def _keep_compiled_programs() -> None:
    """Give JAX a bounded cache that all runs share, unless the user has given it one."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = cache_folder() / "compiled" / processor()
    with contextlib.suppress(OSError):  # a cache only saves time, so a run can do without
        folder.mkdir(parents=True, exist_ok=True)
        # Under JAX's own limit, one entry that a kill has cut short fails every later write.
        entries = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_atime)
        sizes = itertools.accumulate(entry.stat().st_size for entry in entries)
        for entry, size in zip(entries, sizes, strict=True):
            if size > _CACHE_BYTES or not entry.stat().st_size:
                os.unlink(entry)
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", _WORTH_CACHING)
        compilation_cache.reset_cache()  # in a notebook, JAX may have found that it has none
