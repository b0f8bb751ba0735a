"""A batch for each side of a discriminator."""

import jax
import numpy as np

from ail.rewards.base import Context
from ail.rewards.discriminator import Discriminator
from tests.helpers import make_batch, scramble

KEY = jax.random.key(0)
EXPERT = make_batch(1, from_expert=np.ones(6, bool))
POLICY = make_batch(2, from_expert=np.zeros(6, bool), weight=np.float32([1, 0, 1, 1, 1, 1]))
CONTEXT = Context(EXPERT, None, 1, 1)
init, update = jax.jit(Discriminator.init), jax.jit(Discriminator.update)


def scrambled(source):
    state = init(source, KEY, CONTEXT)
    return state._replace(network=state.network._replace(params=scramble(state.network.params)))
