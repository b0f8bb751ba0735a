from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.config.run import Config
from ail.config.tables import LEARNERS
from ail.settings.tree import apply
from tests.helpers import START, as_sequence, fresh_state, make_batch

DOCS = Path(__file__).parents[2] / "docs/methods"
STORED_TOO = {
    "sac": ("target_critic", "log_temperature"),
    "td3": ("target_critic", "target_policy"),
    "d4pg": ("target_critic", "target_policy"),
    "ppo": (),
    "recurrent_sac": ("target_critic", "log_temperature"),
    "iq_learn": ("target_critic",),
    "ls_iq": ("target_critic",),
    "csil": ("target_critic", "prior"),
}


@pytest.mark.parametrize("name", [n for n in LEARNERS if not LEARNERS[n].needs_expert_actions])
def test_a_learner_keeps_its_states_shape_ignores_idle_rows_and_explains_its_metrics(name):
    sizes = {"policy_width": 8, "critic_width": 8, "minibatches": 1}
    learner = apply(Config(), {"learner": {"name": name, **sizes}}).learner
    state = fresh_state(learner)

    @jax.jit
    def step(batch):
        if not learner.sampler.replays:
            batch = jax.tree.map(lambda column: column[None], batch)
        if learner.sampler.remembers:
            batch = as_sequence(batch)
        return learner.update(state, batch, jax.random.key(0), START)

    batch = make_batch()
    new, metrics = step(batch)
    assert jax.tree.map(jnp.shape, new) == jax.tree.map(jnp.shape, state)
    assert all(np.isfinite(value) for value in metrics.values())
    assert set(learner.weights(new)) == {"policy", "critic", *STORED_TOO[name]}
    other, _ = step(batch._replace(reward=np.where(batch.weight > 0, batch.reward, 99)))
    jax.tree.map(np.testing.assert_array_equal, new, other)
    page = (DOCS / f"{name}.md").read_text() + (DOCS / "sac.md").read_text()
    assert [metric for metric in metrics if f"`{metric}`" not in page] == []
