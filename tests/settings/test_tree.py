import pytest
from hypothesis import given
from hypothesis import strategies as st

import ail
from ail.config.run import Config
from ail.rewards.regularisers import GradientPenalty, SpectralNorm
from ail.settings.files import parse_assignment
from ail.settings.tree import apply, differences, dump


def changed(*assignments):
    config = Config()
    for text in assignments:
        config = apply(config, parse_assignment(text))
    return config


def keys(tree, prefix=""):
    for name, value in tree.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from keys(value, f"{prefix}{name}.")


def test_naming_the_same_component_keeps_its_settings_and_another_starts_afresh():
    assert changed("reward.width=7", "reward.name=discriminator").reward.width == 7
    assert changed("reward.width=7", "reward=constant", "reward=discriminator").reward.width == 64


def test_a_list_chooses_regularisers_and_a_dotted_key_sets_one_in_any_order():
    choose = {"reward.regularisers": ["gradient_penalty", "spectral_norm"]}
    weigh = {"reward.regularisers.gradient_penalty.weight": 5}
    for changes in (choose | weigh, weigh | choose):
        wanted = (SpectralNorm(), GradientPenalty(weight=5.0))
        assert apply(Config(), changes).reward.regularisers == wanted
    assert changed("reward.regularisers=none").reward.regularisers == ()


def test_another_learner_keeps_what_all_learners_have_and_nothing_else():
    td3 = changed("learner.policy_width=7", "learner.tau=0.5", "learner=td3").learner
    assert (td3.policy_width, td3.tau) == (7, 0.005)
    assert apply(Config(), {"learner.epochs": 3, "learner.name": "ppo"}).learner.epochs == 3


def test_differences_name_dotted_keys():
    new = changed("eval.episodes=3", "reward.regularisers=none")
    assert differences(dump(Config()), dump(new)) == [
        "reward.regularisers was [spectral_norm] and is now []",
        "eval.episodes was 50 and is now 3",
    ]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("steps=1.5", "steps must be a whole number"),
        ("steps=true", "steps must be a whole number"),
        ("steps=none", "steps must be a whole number"),
        ("learner.tau=nan", "must be a finite number"),
        ("learner.tau=0,1", "must be a finite number"),
        ("learner.discount=1", "must be at least 0 and below 1, not 1.0"),
        ("learner.layer_norm=maybe", "must be true or false"),
        ("reward.function=gial", r"Did you mean 'gail'\?"),
        ("learner.epochs=0", "learner.epochs must be at least 1"),
        ("learner.epoch=2", "unknown setting 'learner.epoch'"),
        ("eval=3", "eval is a section"),
        ("steps.total=3", "steps takes one value"),
        ("steps", "is not KEY=VALUE"),
    ],
)
def test_a_bad_value_is_refused_by_name(assignment, message):
    with pytest.raises(ail.InputError, match=message):
        changed(assignment)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=3,
)


@given(st.lists(st.tuples(st.sampled_from(list(keys(dump(Config())))), ANYTHING), max_size=20))
def test_any_value_is_refused_clearly_or_survives_being_written_out(changes):
    for key, value in changes:
        try:
            config = apply(Config(), {key: value})
        except ail.InputError:
            continue
        assert apply(Config(), dump(config)) == config
