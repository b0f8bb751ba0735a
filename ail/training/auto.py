"""The default preset, `auto`, which stands for `fast` or for `steer`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ail.config.presets import build_config
from ail.config.recipes import FAST, STEER, recipe_for
from ail.learners.steer import Steer
from ail.saved.trained import Trained
from ail.settings.spelling import given_keys
from ail.settings.tree import walk
from ail.training.setup import Preparer


def pick_recipe(
    env: str, changes: Sequence[Mapping[str, Any]], prepare: Preparer
) -> tuple[str, str]:
    """Return a preset's name, and the reason. Settings that suit only one of the two decide it."""
    given = {key for change in changes for key in given_keys(change)}
    steering = {"learner", *(key for key, _, _ in walk(Steer(), "learner."))}
    if "learner" in given:
        chosen = build_config(env, FAST, changes).learner
        return STEER if isinstance(chosen, Steer) else FAST, "the learner is set"
    if foreign := sorted(key for key in given - steering if key.startswith("learner.")):
        return FAST, f"{foreign[0]} is set, which steer does not have"
    others = [{k: v for k, v in c.items() if not str(k).startswith("learner")} for c in changes]
    config = build_config(env, FAST, others)
    if named := config.named_runs():
        key, path = next(iter(named.items()))
        steered = isinstance(Trained.load(path).config.learner, Steer)
        return STEER if steered else FAST, f"that suits the run that {key} names"
    return recipe_for(*prepare.traits(config))
