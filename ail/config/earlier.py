"""Let a run that an earlier release began carry on under today's presets."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ail.config.run import Config
from ail.settings.tree import apply

C = TypeVar("C", bound=Config)


def as_begun(config: C, stored: Mapping[str, Any]) -> C:
    """Return `config` with the values that the run with the `stored` settings must keep.

    They are those that no user chose: a setting that a shipped preset has gained since, and the
    verdict on the protocol, whose checks have been corrected.
    """
    kept = {"protocol": stored.get("protocol")}
    if "interim_episodes" not in stored.get("eval", {}):
        kept["eval.interim_episodes"] = None
    return apply(config, kept)
