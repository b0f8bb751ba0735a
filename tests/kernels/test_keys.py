import jax
import numpy as np
import pytest

from ail.kernels import random_key, using
from ail.networks.mlp import MLP


def raw(key):
    keys = jax.random.split(jax.random.fold_in(key, 0xFFFFFFFF), (2, 3))
    folded = jax.vmap(lambda i: jax.random.fold_in(key, i))(np.arange(5))
    bits = [jax.random.bits(key, shape) for shape in [(), (0,), (16,), (7, 5)]]
    return jax.random.key_data(keys), jax.random.key_data(folded), bits


def drawn(key):
    return (
        jax.random.bits(key, (9,), "uint8"),
        jax.random.normal(key, (5, 3)),
        jax.random.randint(key, (11,), 0, 1000),
        jax.random.bernoulli(key, 0.3, (11,)),
        jax.random.beta(key, 0.4, 0.4, (3,)),
        jax.random.permutation(key, 13),
        MLP(1, 4, 2).init(key, np.zeros((1, 3), np.float32)),
    )


def assert_same(backend, function, seeds):
    program = jax.jit(
        jax.vmap(lambda seed: function(random_key(seed))),
    )
    expected = program(seeds)
    with using(backend):
        assert "threefry2x32" not in program.lower(seeds).as_text()
        jax.tree.map(np.testing.assert_array_equal, program(seeds), expected)


def test_keys_and_bits_are_those_of_jax(each_set):
    assert_same(each_set, raw, np.uint32([0, 7, 2**32 - 1]))


@pytest.mark.slow
def test_distributions_and_first_weights_are_those_of_jax(native):
    assert_same(native, drawn, np.uint32([3]))


def test_a_key_outlives_the_context_and_can_be_stored(native):
    with using(native):
        key = jax.jit(random_key)(5)
    restored = jax.random.wrap_key_data(np.asarray(jax.random.key_data(key)))
    assert jax.random.bits(key) == jax.random.bits(restored) == jax.random.bits(jax.random.key(5))


def test_another_generator_chosen_in_jax_is_respected(native):
    with using(native), jax.threefry_partitionable(False):
        assert random_key(5).dtype == jax.random.key(5).dtype
