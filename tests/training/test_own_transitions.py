"""`ail.make_reward`: a reward that is trained on the user's transitions."""

import gymnasium
import numpy as np
import pytest

import ail
from tests.helpers import Counter

SETTINGS = {
    "demos.expert_return": 10,
    "observations.absorbing": True,
    "learner.discount": 0.9,
    "replay.batch_size": 512,
    "reward": {"inputs": "sa", "regularisers": "none", "learning_rate": 0.01, "decay": 1},
}


def env():
    return gymnasium.wrappers.TimeLimit(Counter(terminate_every=1, bounds=(0, 10)), 5)


def made(settings=SETTINGS, **options):
    """The expert plays 8 in three of its four episodes, and 2 in the other."""
    seen = np.arange(4.0)[:, None]
    shown = [ail.Episode(seen, np.full((3, 1), a), None, True) for a in (8.0, 8.0, 8.0, 2.0)]
    return ail.make_reward(env, "gail", demos=shown, settings=settings, **options)


def transitions(*actions):
    seen = np.tile(np.arange(3.0), len(actions))[:, None]
    return seen, np.repeat(actions, 3)[:, None], seen + 1, seen[:, 0] == 2


def test_it_learns_the_log_ratio_of_the_experts_density_to_the_agents(own_modules):
    reward, agent = made(SETTINGS | {"reward.function": "airl"}), transitions(8, 2, 2, 2)
    for part in range(10):
        metrics = reward.update(*agent, updates=40, progress=part / 10)
    wanted = np.repeat([np.log(3), -np.log(3)], 3)
    np.testing.assert_allclose(reward(*transitions(8, 2)), wanted, atol=0.15)
    # Both sides reach the absorbing state equally often, so it tells them apart no better.
    assert reward.after_fall / 9 == pytest.approx(0, abs=0.15)
    assert metrics["discriminator_accuracy"] == pytest.approx(0.75 * 0.75 + 0.25 * 0.5, abs=0.02)
    assert not list(own_modules.iterdir())

    wrapped, before = reward.wrap(env()), reward.after_fall
    reward.update(*agent[:3], updates=50)  # an agent that never terminates
    assert reward.after_fall > before + 9
    wrapped.reset()
    assert wrapped.step(np.array([8.0]))[1] == pytest.approx(reward([0], [8], [1]))


def test_bad_transitions_change_nothing_and_calls_may_be_split():
    whole, split, good = made(), made(), transitions(8, 2)
    whole.update(*good, updates=3)
    split.update(*good)
    for arguments, options, message in (
        ((good[0] * np.nan, *good[1:]), {}, "not finite"),
        ([part[:0] for part in good], {}, "empty"),
        ((good[0], good[1][:2], *good[2:]), {}, "need actions of shape"),
        (good, {"updates": 0}, "above 0"),
        (good, {"progress": 50}, "from 0 to 1"),
    ):
        with pytest.raises(ail.InputError, match=message):
            split.update(*arguments, **options)
    split.update(*good, updates=2)
    np.testing.assert_array_equal(split(*good), whole(*good))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": "constant"}, "learns nothing from the agent"),
        ({"reward": "task"}, "learns nothing from the agent"),
        ({"reward": "pwil"}, "step by step"),
        ({"reward": "coherent"}, "ail's own policy"),
        ({"reward.logit_shift": True}, "Set reward.logit_shift=off"),
        ({"observations.normalisation": "online"}, "normalisation=fixed"),
    ],
)
def test_a_reward_that_needs_more_than_transitions_is_refused(settings, message):
    with pytest.raises(ail.InputError, match=message):
        made(settings)
