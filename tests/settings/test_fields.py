import itertools

import jax

from ail.config.tables import LEARNERS, REWARDS
from ail.rewards.functions import REWARD_FUNCTIONS
from ail.rewards.regularisers import REGULARISERS, GradientPenalty


def test_jit_cannot_take_one_component_for_another():
    tables = LEARNERS, REWARDS, REWARD_FUNCTIONS, REGULARISERS
    structures = [jax.tree.structure(cls()) for table in tables for cls in table.values()]
    assert [pair for pair in itertools.combinations(structures, 2) if pair[0] == pair[1]] == []


def test_only_traced_settings_are_leaves():
    penalty = GradientPenalty(target=1.0, weight=10.0)
    assert jax.tree.map(lambda x: 2 * x, penalty) == GradientPenalty(target=2.0, weight=20.0)
    sac = LEARNERS["sac"]
    assert jax.tree.structure(sac(tau=0.5)) == jax.tree.structure(sac())
    assert jax.tree.structure(sac(critic_width=8)) != jax.tree.structure(sac())
