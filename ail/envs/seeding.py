"""Make an environment follow the seed of its reset, wherever it draws its random numbers from."""

import contextlib
import random
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from numpy.random import mtrand

from ail.envs.wrappers import layers

_DEPTH = 3  # of attributes, which reaches the generator of a `dm_env` environment's task
_NOT_SEARCHED = (type, types.ModuleType, gymnasium.Env, gymnasium.Space)


class Generators:
    """Those among an environment's attributes, and its own copies of NumPy's and Python's."""

    def __init__(self, env: Any) -> None:
        self._layers = layers(env)
        self._numpy, self._python = np.random.MT19937(0), random.getstate()

    @contextlib.contextmanager
    def in_use(self, seed: int | None = None) -> Iterator[None]:
        """Stand in for the global generators meanwhile. Given a seed, first seed them all."""
        usual = mtrand.get_bit_generator(), random.getstate()
        mtrand.set_bit_generator(self._numpy)
        random.setstate(self._python)
        try:
            if seed is not None:
                self._seed(int(seed))
            yield
        finally:
            self._python = random.getstate()
            mtrand.set_bit_generator(usual[0])
            random.setstate(usual[1])

    def _seed(self, seed: int) -> None:
        np.random.seed(seed % 2**32)  # noqa: NPY002
        random.seed(seed)
        streams = np.random.default_rng([seed, 1])
        for value in (value for layer in self._layers for value in _attributes(layer, _DEPTH)):
            if isinstance(value, np.random.Generator):
                fresh = type(value.bit_generator)(streams.integers(2**32))
                value.bit_generator.state = fresh.state
            elif isinstance(value, np.random.RandomState | random.Random | gymnasium.Space):
                value.seed(int(streams.integers(2**32)))
        self._layers[-1].np_random = np.random.default_rng(seed)  # as `Env.reset` would


def _attributes(holder: Any, depth: int) -> Iterator[Any]:
    for name, value in list(getattr(holder, "__dict__", {}).items()):
        if name != "_np_random":  # which comes and goes, and is seeded through its owner
            yield value
        if depth > 1 and not isinstance(value, _NOT_SEARCHED):
            yield from _attributes(value, depth - 1)
