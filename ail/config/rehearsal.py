"""Trace a discriminator with a user's regularisers, to refuse a clash before a run starts."""

import jax
import jax.numpy as jnp

from ail.config.run import Config
from ail.data.actions import codec_of
from ail.data.clock import Clock
from ail.data.encoding import Scales
from ail.data.moments import Moments
from ail.data.replay import Replay
from ail.envs.protocol import Environment
from ail.rewards.base import Context
from ail.rewards.discriminator import Discriminator
from ail.rewards.regularisers import REGULARISERS


def rehearse(config: Config, env: Environment) -> None:
    """Raise any `InputError` that the first update would, such as for clashing objectives."""
    source = config.reward
    if not (isinstance(source, Discriminator) and source.learns):
        return
    if set(map(type, source.regularisers)) <= set(REGULARISERS.values()):
        return

    def first_update() -> None:
        (columns,), actions, key = env.observation_space.shape, codec_of(env), jax.random.key(0)
        scales = Scales(Moments.empty(columns), actions)
        drawn = Replay.empty(1, 2, columns, actions.task_size).sample(key, config.replay.batch_size)
        encoding, discount = config.observations.on(env), config.learner.discount
        rows = encoding.batch(scales, drawn, discount, from_expert=False)
        state = source.init(key, Context(rows, drawn.rows, config.envs, config.time_limit or 1))
        source.update(state, rows, rows, key, Clock(jnp.int32(0), jnp.float32(0)))

    jax.eval_shape(first_update)
