"""Find, on the device, the first metric or network that stops being finite."""

import collections
import dataclasses

import jax
import jax.numpy as jnp

from ail.data.batch import Metrics
from ail.networks.mlp import Params


def in_order(metrics: Metrics, networks: dict[str, Params]) -> Metrics:
    """Return a number for each metric and each network, in the order that a NaN would spread.

    A network follows its own loss, since a finite loss can have a gradient that is not. One value
    of each array stands for it: a NaN in a loss's gradient reaches them all.
    """

    def probe(network: str) -> Metrics:
        firsts = [jnp.ravel(leaf)[:1].sum() for leaf in jax.tree.leaves(networks[network])]
        return {f"the {network} network": sum(firsts, jnp.zeros(()))}

    watched: Metrics = collections.OrderedDict()  # JAX would sort a plain dictionary
    for name, value in metrics.items():
        watched[name] = value
        if name.endswith("_loss") and name.removesuffix("_loss") in networks:
            watched |= probe(name.removesuffix("_loss"))
    for network in networks:
        watched |= probe(network)
    return watched


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Health:
    """The place in `names` of the first value that was not finite, or -1 while all have been."""

    first: jax.Array
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def after(self, watched: Metrics) -> "Health":
        """Take in what one update has computed."""
        broken = ~jnp.isfinite(jnp.stack([jnp.float32(watched[name]) for name in self.names]))
        first = jnp.where((self.first < 0) & broken.any(), broken.argmax(), self.first)
        return Health(first, self.names)
