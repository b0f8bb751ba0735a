"""Let a run that was begun earlier, even by an earlier release, carry on under today's presets."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ail.config.run import Config
from ail.settings import plugins
from ail.settings.tree import apply

C = TypeVar("C", bound=Config)

GAINED = {"eval.interim_episodes": None}
"""Settings that are newer than the first release and that a shipped preset sets, each with the
value that a run without it had. Any other new setting needs only its default, which
`analysis/tables.py` must know too if the setting changes a result."""
EXTENDED = "extended_from"
"""In `sources`, the steps of the run that this one extends, if an unbroken run would differ."""


def stored_config(stored: Mapping[str, Any]) -> Config:
    """Return stored settings, with the defaults of any that have been added since."""
    with plugins.only_loaded():
        return apply(Config(), {key: value for key, value in stored.items() if key != "sources"})


def as_begun(config: C, stored: Mapping[str, Any]) -> C:
    """Return `config` with the values that the run with the `stored` settings must keep.

    They are those that no user chose: a setting that a shipped preset has gained since, the
    verdict on the protocol, whose checks have been corrected, and the spacing of the evaluations
    that a shorter run began with.
    """
    kept = {
        key: value
        for key, value in GAINED.items()
        if key.split(".")[-1] not in section_of(stored, key)
    }
    if EXTENDED in stored.get("sources", {}) and evaluates_by_tenths(config):
        kept["eval.every"] = stored["eval"]["every"]
    return apply(config, {"protocol": stored.get("protocol"), **kept})


def evaluates_by_tenths(config: Config) -> bool:
    """Whether a resolved `eval.every` is what leaving it open gives."""
    return config.eval.every == max(1, -(-config.steps // 10))


def section_of(settings: Mapping[str, Any], key: str) -> Any:
    """Return the section of nested `settings` that holds a dotted key."""
    for name in key.split(".")[:-1]:
        settings = settings.get(name, {})
    return settings
