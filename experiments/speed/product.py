"""The contestant that sets the limit: XLA's 256 x 256 x 256 product, in operations a second."""

import sys

import jax

from ail.agent.device import find_device
from speed.laps import serve

SIDE, CHAIN = 256, 100


@jax.jit
def chained_products(matrix: jax.Array) -> jax.Array:
    """Multiply `CHAIN` times in one call, so that dispatch does not count."""
    return jax.lax.fori_loop(0, CHAIN, lambda _, x: x @ matrix, matrix)


def main(kind: str) -> None:
    """Serve laps on that kind of device."""
    device = find_device(kind)
    # An orthogonal matrix's powers neither overflow nor sink into slow subnormal numbers.
    matrix = jax.device_put(jax.random.orthogonal(jax.random.key(0), SIDE), device)

    def advance() -> int:
        chained_products(matrix).block_until_ready()
        return CHAIN * 2 * SIDE**3

    serve(advance, device=device.device_kind, version=f"JAX {jax.__version__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
