"""Randomness as a function of (seed, purpose, step), so no use of it disturbs another."""

import enum

import jax
import numpy as np

from ail.kernels import random_key


class Purpose(enum.IntEnum):
    """What random numbers are for. Add to the end: each value is part of every result."""

    INIT_LEARNER = 0
    INIT_REWARD = 1
    PRETRAIN = 2
    ACT = 3
    REWARD_EXPERT_ROWS = 4
    REWARD_POLICY_ROWS = 5
    REWARD = 6
    LEARNER_EXPERT_ROWS = 7
    LEARNER_POLICY_ROWS = 8
    LEARNER = 9
    TRAINING_RESETS = 10
    EVALUATION_RESETS = 11
    ROLL_OUT_RESETS = 12
    ROLL_OUT_ACTIONS = 13
    EVALUATION_ACTIONS = 14
    RELABEL = 15
    PRETRAIN_LOSS = 16
    INVERSE_MODEL = 17


def keys_at(seed: jax.typing.ArrayLike, step: jax.typing.ArrayLike) -> jax.Array:
    """Return a key for every purpose at one step, to be indexed by `Purpose`."""
    key = jax.random.fold_in(random_key(seed), step)
    return jax.vmap(lambda purpose: jax.random.fold_in(key, purpose))(np.arange(len(Purpose)))


def reset_seeds(seed: int, purpose: Purpose, step: int, count: int) -> list[int]:
    """Return a seed for each of `count` environments. Fewer are the start of more."""
    return np.random.SeedSequence([seed, purpose, step]).generate_state(count).tolist()
