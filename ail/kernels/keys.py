"""Keys that give the numbers of JAX's threefry, with one native call for each use.

On a CPU, XLA makes each use into a loop of tiny operations, which is slow to compile and to run.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl, threefry_prng_impl

from ail.kernels.backend import in_force
from ail.kernels.call import Call
from ail.kernels.library import Library, load


def random_key(seed: jax.typing.ArrayLike) -> jax.Array:
    """Return a key that gives the same numbers as `jax.random.key(seed)`."""
    instructions, settings = in_force().instructions, jax.config.values
    usual = settings["jax_default_prng_impl"] == "threefry2x32"
    usual &= in_force().native_keys
    if instructions is None or not (usual and settings["jax_threefry_partitionable"]):
        return jax.random.key(seed)
    return jax.random.key(seed, impl=_generator(load(instructions)))


@functools.cache
def _generator(library: Library) -> Any:
    def derive(key: jax.Array, first: Any, shape: tuple[int, ...]) -> jax.Array:
        call = Call(library.target("derive"), (math.prod(shape),), ((*shape, 2),), "uint32")
        return call(key, first)[0]

    def random_bits(key: jax.Array, width: int, shape: tuple[int, ...]) -> jax.Array:
        if width > 32 or math.prod(shape) >= 2**32:
            return threefry_prng_impl.random_bits(key, width, shape)
        call = Call(library.target("bits"), (math.prod(shape),), (tuple(shape),), "uint32")
        return call(key)[0].astype(f"uint{width}")

    return define_prng_impl(
        key_shape=(2,),
        seed=threefry_prng_impl.seed,
        split=lambda key, shape: derive(key, np.uint32(0), shape),
        random_bits=random_bits,
        fold_in=lambda key, data: derive(key, jnp.asarray(data, "uint32"), ()),
        name=library.target("threefry"),
        tag="native_fry",
    )
