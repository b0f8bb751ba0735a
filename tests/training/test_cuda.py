"""What can be known of a run on a GPU without one."""

import re
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.agent.device import computing_on
from ail.agent.step import Due
from ail.config.presets import build_config
from ail.data.step import Step
from ail.errors import InputError
from ail.kernels import XLA
from ail.settings.files import shipped
from ail.training.setup import Preparer, trainer_of
from ail.training.trainer import backend_of

LEARNERS = ("td3", "d4pg", "ppo", "recurrent_sac")
UNCLONED = {"pretrain.steps": 0}
CASES = {name: (name, {}) for name in shipped("preset") if name not in ("auto", "frozen")}
CASES |= {name: ("best", {"learner": name}) for name in LEARNERS}
CASES["states alone"] = ("fast", {"demos.actions": "off"})


def serial_scatters(function, *arguments):
    """To add in a fixed order, XLA loops over a scatter's indices unless they must differ."""
    with computing_on(XLA):
        lowered = jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",))
    return re.findall(r'"stablehlo.scatter".*unique_indices = false.*', lowered.as_text())


def test_a_scatter_is_found_also_in_a_gradient():
    picks = np.array([0, 0, 1])
    assert serial_scatters(jax.grad(lambda x: x[picks].sum()), jnp.zeros(3))
    assert not serial_scatters(lambda x: x.at[picks[1:]].set(1, unique_indices=True), jnp.zeros(3))


@pytest.fixture(scope="module")
def prepare():
    return Preparer()


@pytest.mark.parametrize(
    "case", [pytest.param(c, marks=[pytest.mark.slow] * (c not in ("fast", "d4pg"))) for c in CASES]
)
def test_no_update_has_a_serial_scatter(case, prepare, monkeypatch):
    preset, changes = CASES[case]
    setup = prepare(build_config("hopper", preset, [changes | {"kernels": "xla", "envs": 2}]))
    monkeypatch.setattr("ail.training.trainer.Population", lambda agents: None)  # which compiles
    agent = trainer_of([setup]).members[0].agent
    seen, flags = np.zeros((2, 11), np.float32), [np.ones(2, bool)] * 3
    step = Step(seen, seen[:, :3], seen[:, 0], seen, *flags)

    def everything(agent):
        state = agent.init()
        if agent.pretraining.steps:
            state = agent.pretrain(state, 0, 1)
        return (
            agent.advance(state, step, seen, Due(*jnp.arange(4))) if setup.config.steps else state
        )

    population = jax.tree.map(lambda leaf: np.stack([leaf] * 2), agent)
    assert not serial_scatters(jax.vmap(everything), population)


@pytest.mark.parametrize("learner", ["d4pg", "recurrent_sac"])
@pytest.mark.slow
def test_the_forms_without_scatters_give_the_same_update(learner, prepare, monkeypatch):
    def metrics():
        jax.clear_caches()
        changes = {"learner": learner, "replay.start": 64, "replay.batch_size": 32, "steps": 200}
        trainer = trainer_of([prepare(build_config("hopper", "best", [changes | UNCLONED]))])
        while not trainer.config.updates_by(trainer.step):
            trainer.advance()
        return trainer.members[0].pop_metrics()

    expected, taken = metrics(), []
    monkeypatch.setattr(
        jax.lax, "platform_dependent", lambda cpu, default: taken.append(1) or default()
    )
    assert metrics() == pytest.approx(expected, rel=1e-3, abs=1e-5)
    assert taken
    jax.clear_caches()


@pytest.mark.parametrize(("capability", "refused"), [("7.0", True), ("7.5", True), ("10.0", False)])
def test_bfloat16_is_refused_on_a_card_that_lacks_it(capability, refused, monkeypatch):
    card = SimpleNamespace(platform="gpu", device_kind="Tesla", compute_capability=capability)
    monkeypatch.setattr("ail.training.trainer.find_device", lambda name: card)
    assert backend_of(build_config("hopper", "fast")).precision == "float32"
    config = build_config("hopper", "fast", [{"precision": "bfloat16"}])
    if refused:
        with pytest.raises(InputError, match=f"this Tesla has {capability}. Set precision=float32"):
            backend_of(config)
    else:
        assert backend_of(config).precision == "bfloat16"
