"""Measure a preset's steps a second against the limit that matrix products set on this device.

The limit is the rate of XLA's 256 x 256 x 256 product over the arithmetic of one step. Rounds of
the product and of training alternate, so that a drift in the machine's speed touches both alike.
"""

import argparse
import os
import statistics
import time

# The process is pinned before JAX starts, since XLA sizes its thread pool by the cores it finds.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax

from ail.data.expert import ExpertData
from ail.settings.files import parse_assignment
from ail.settings.tree import apply
from ail.training.config import Config
from ail.training.presets import build_config
from ail.training.setup import Preparer
from ail.training.trainer import Trainer

SIDE, CHAIN = 256, 100


@jax.jit
def chained_products(matrix: jax.Array) -> jax.Array:
    """Multiply `CHAIN` times in one call, so that dispatch does not count."""
    return jax.lax.fori_loop(0, CHAIN, lambda _, x: x @ matrix, matrix)


def product_rate(matrix: jax.Array, seconds: float) -> float:
    """Return the product's floating-point operations a second."""
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        chained_products(matrix).block_until_ready()
        calls += 1
    return calls * CHAIN * 2 * SIDE**3 / elapsed


def step_rate(trainer: Trainer, seconds: float) -> float:
    """Return the steps a second of training, over all members, simulator included."""
    start, first = time.perf_counter(), trainer.step
    while (elapsed := time.perf_counter() - start) < seconds:
        trainer.advance()
    return (trainer.step - first) * len(trainer.members) / elapsed


def flops_per_step(trainer: Trainer) -> float:
    """Count the matrix products that SAC and the discriminator cannot do without.

    A pass through a network costs two operations a weight for each row. A gradient costs one more
    pass for the weights, and one, less the first layer, to get back to them.
    """
    config, weights = trainer.config, trainer.members[0].weights()

    def passes(network: str) -> tuple[int, int]:
        """Return a forward pass's operations for one row, then those with a gradient."""
        sizes = {
            name: 2 * array.size
            for name, array in weights.items()
            if name.startswith(f"{network}/") and name.endswith("/kernel")
        }
        first_layers = sum(size for name, size in sizes.items() if "/hidden_0/" in name)
        return sum(sizes.values()), 3 * sum(sizes.values()) - first_layers

    policy, policy_trained = passes("policy")
    critics, critics_trained = passes("critic")
    discriminator, discriminator_trained = passes("discriminator")
    critic_update = policy + critics + critics_trained
    policy_update = (policy_trained + 2 * critics) / getattr(config.learner, "policy_every", 1)
    return config.replay.ratio * (
        critic_update + policy_update + 2 * discriminator_trained + discriminator
    )


def warmed_up(config: Config, size: int) -> Trainer:
    """Return a population of `size` seeds that has begun its updates."""
    prepare = Preparer()
    setups = [prepare(apply(config, {"seed": seed})) for seed in range(size)]
    jax.config.update("jax_default_device", setups[0].device)
    experts = [ExpertData.of(setup.chosen) for setup in setups if setup.chosen]
    trainer = Trainer([setup.config for setup in setups], setups[0].make_env, experts)
    while trainer.step < config.replay.start + 200:
        trainer.advance()
    return trainer


def main() -> None:
    """Print both rates and their ratio, each as a median and a range over the rounds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="hopper")
    parser.add_argument("--preset", default="best")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument(
        "--population",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="also measure this size",
    )
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=4, help="of training in each round")
    options = parser.parse_args()

    changes = [{"steps": 1_000_000}, *map(parse_assignment, options.set)]
    config = build_config(options.env, options.preset, changes)
    trainer, *populations = (warmed_up(config, size) for size in (1, *options.population))
    # An orthogonal matrix's powers neither overflow nor sink into slow subnormal numbers.
    matrix = jax.random.orthogonal(jax.random.key(0), SIDE)
    chained_products(matrix).block_until_ready()

    flops = flops_per_step(trainer)
    seconds = options.seconds
    measured = [
        (
            product_rate(matrix, seconds / 4),
            *(step_rate(t, seconds) for t in (trainer, *populations)),
        )
        for _ in range(options.rounds)
    ]
    rounds = [row[:2] for row in measured]
    device = next(iter(matrix.devices())).device_kind
    print(f"{options.preset} on {options.env}, {device}, JAX {jax.__version__}")
    print(f"{'GFLOP a step':<24}{flops / 1e9:9.3f}")
    for name, values in {
        "product, GFLOP/s": [product / 1e9 for product, _ in rounds],
        "limit, steps a second": [product / flops for product, _ in rounds],
        "steps a second": [steps for _, steps in rounds],
        "share of the limit, %": [100 * steps * flops / product for product, steps in rounds],
        **{
            f"{size} together, % of 1": [100 * row[place] / row[1] for row in measured]
            for place, size in enumerate(options.population, 2)
        },
    }.items():
        spread = f"({min(values):.1f} to {max(values):.1f})"
        print(f"{name:<24}{statistics.median(values):9.1f}  {spread}")


if __name__ == "__main__":
    main()
