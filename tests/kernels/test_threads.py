import concurrent.futures

import jax
import numpy as np
import optax
import pytest

from ail.errors import InputError
from ail.kernels import choose
from ail.kernels.adam import adam_step, tracked
from ail.kernels.build import SETS
from ail.networks.critics import TwinCritic
from ail.networks.mlp import MLP
from tests.kernels.test_mlp import assert_agrees, draw, everything, kernels_in, run

LARGE = [MLP(2, 150, 3, "tanh", layer_norm=True), MLP(2, 150, 21)]


def training(mlp):
    def step(params, x):
        found = everything(mlp)(params, x)
        return found, adam_step(params, found[1][1], optax.adam(0).init(params), 0.1)

    return step


def assert_same(found, expected):
    jax.tree.map(np.testing.assert_array_equal, found, expected)


@pytest.mark.parametrize("mlp", LARGE)
def test_the_number_of_threads_changes_no_bit(each_set, mlp):
    given = draw(mlp, (333, 37))
    assert_agrees(each_set._replace(threads=3), everything(mlp), *given)
    if SETS[each_set.instructions].bfloat16:
        each_set = each_set._replace(precision="bfloat16")
    alone, *shared = (run(each_set._replace(threads=n), training(mlp), *given) for n in (1, 2, 7))
    assert_same(shared, [alone, alone])


@pytest.mark.parametrize(("threads", "shared_out"), [(2, "3, 1, 2, 1"), (7, "3, 1, 3, 2")])
def test_a_population_shares_out_its_members_and_then_their_rows(native, threads, shared_out):
    step, given = jax.vmap(training(LARGE[0])), draw(LARGE[0], (333, 37), members=(3,))
    backend = native._replace(threads=threads)
    passes = [line for line in kernels_in(backend, step, *given) if "-forward" in line]
    assert passes
    assert all(f"members = dense<[{shared_out}," in line for line in passes)
    assert_same(run(backend, step, *given), run(native, step, *given))


@pytest.mark.parametrize("wanted", [0, 1, (0, 1)])
def test_twins_are_one_call_that_agrees_with_xla(native, wanted):
    critic, mlp = TwinCritic(2, 100, "tanh", True), MLP(2, 100, 1, "tanh", True)
    (first, x), (second, _) = (draw(mlp, (130, 9), seed) for seed in (0, 1))
    given = {"q1": first, "q2": second}, x

    def loss(params, x):
        return (critic(params, x[:, :5], x[:, 5:]).T ** 2 * np.array([1, 3])).mean()

    def step(params, x):
        gradient = jax.grad(loss, wanted)
        penalty = jax.grad(lambda params: (jax.grad(loss, 1)(params, x) ** 2).sum())(params)
        return gradient(params, x), penalty, tracked(params, penalty, 0.3)

    assert len(kernels_in(native, jax.grad(loss, wanted), *given)) == 2
    assert_agrees(native._replace(threads=4), step, *given)
    assert_same(run(native._replace(threads=4), step, *given), run(native, step, *given))


def test_programs_that_run_at_once_take_turns_with_the_helpers(native):
    step, given = training(LARGE[1]), draw(LARGE[1], (333, 37))
    expected, backend = run(native, step, *given), native._replace(threads=2)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda _: jax.device_get(run(backend, step, *given)), range(30)):
            assert_same(found, expected)


def test_the_threads_can_be_limited(native, monkeypatch):
    monkeypatch.setenv("AIL_THREADS", "3")
    assert choose("auto", "auto", "cpu").threads == 3
    monkeypatch.setenv("AIL_THREADS", "0")
    with pytest.raises(InputError, match="AIL_THREADS is '0'"):
        choose("auto", "auto", "cpu")
