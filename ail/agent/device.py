"""Choose where the compiled code runs, and how precisely."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import jax

from ail.errors import InputError
from ail.kernels import XLA, Backend, using

# Left to itself, XLA on a GPU picks its kernels by timing them and adds in any order, so that two
# processes round differently and a resumed run would drift from an unbroken one.
_REPEATABLE = "--xla_gpu_deterministic_ops"
# Left to itself, JAX rounds a product's inputs to TF32 on a recent GPU and to bfloat16 on a TPU.
_PRODUCTS = {"float32": "float32", "bfloat16": "BF16_BF16_F32"}


def find_device(name: str) -> Any:
    """Return the first device of the named kind, or JAX's own choice for `auto`.

    The settings made here take effect only if nothing in the process has used JAX yet.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if _REPEATABLE not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} {_REPEATABLE}=true".strip()
    try:
        return jax.devices(None if name == "auto" else name)[0]
    except RuntimeError:
        remedy = "Install the `cuda` extra" if name == "gpu" else "Check JAX's installation"
        raise InputError(
            f"device is {name}, but JAX finds none. {remedy}, or set another device."
        ) from None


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
