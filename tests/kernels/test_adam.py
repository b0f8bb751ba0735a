import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.kernels import XLA, using
from ail.networks.optimiser import Trainable, clipped_adam

SHAPES = {"scalar": (), "empty": (0, 2), "odd": (37,), "matrix": (5, 16)}


def weights(members=()):
    random = np.random.default_rng(0)
    return {name: np.float32(random.normal(size=members + shape)) for name, shape in SHAPES.items()}


def train(params, rate, *optimiser):
    def loss(params):
        return sum(jnp.sin(3 * leaf).sum() for leaf in params.values()), {}

    start = Trainable.of(params, *optimiser)
    return jax.lax.fori_loop(0, 9, lambda _, now: now.descend(loss, rate, *optimiser)[0], start)


def assert_agrees(backend, function, *arguments, kernel=True):
    with using(backend):
        program = jax.jit(function).lower(*arguments)
    assert ("-adam" in program.as_text()) == kernel
    with using(XLA):
        expected = jax.jit(function)(*arguments)
    found = program.compile()(*arguments)
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert one.dtype == other.dtype
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


def test_weights_and_state_agree_with_optax_nan_included(each_set):
    params = weights()
    params["odd"][5] = np.nan
    assert_agrees(each_set, train, params, 0.01)


@pytest.mark.parametrize("axis", [0, None])
def test_each_member_steps_at_its_own_rate(native, axis):
    params = weights(() if axis is None else (3,))
    assert_agrees(native, jax.vmap(train, (axis, 0)), params, np.float32([0.01, 0.0, 0.02]))


def test_the_weights_from_before_a_step_are_left_as_they_were(native):
    start = Trainable.of(jax.tree.map(jnp.asarray, weights()))
    with using(native):
        after, _ = start.descend(lambda params: (params["odd"].sum(), {}), 0.5)
    np.testing.assert_array_equal(start.params["odd"], weights()["odd"])
    np.testing.assert_allclose(after.params["odd"], weights()["odd"] - 0.5, atol=1e-4)


def test_a_step_can_be_differentiated(native):
    function = jax.grad(lambda rate: train(weights(), rate).params["odd"].sum())
    assert_agrees(native, function, 0.01, kernel=False)


def test_other_optimisers_and_dtypes_are_left_to_optax(native):
    assert_agrees(native, lambda w: train(w, 0.01, clipped_adam(0.1)), weights(), kernel=False)
    halves = jax.tree.map(jnp.bfloat16, weights())
    with using(native):
        assert "-adam" not in jax.jit(train).lower(halves, 0.01).as_text()
