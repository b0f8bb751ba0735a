"""One setting has several spellings, such as `learner.discount` and `learner: {discount: …}`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ail.errors import InputError
from ail.settings.values import check_nesting

KEYWORDS = "env_kwargs."
"""Starts the keys that stay as typed, with their values: `1` and `1.0` may differ to their user."""
_LIST = "regularisers"  # a mapping under it chooses its members, as well as setting them
_MEMBER = re.compile(rf"(?<={_LIST}\.)\w+(?=\.|$)")


def whole_key(key: str) -> str:
    """Return the one spelling of a dotted key by which settings are compared."""
    if key.startswith(KEYWORDS):
        return key
    key = key.removesuffix(".name")
    return key if ":" in key else _MEMBER.sub(lambda name: name[0].lower(), key)


def refuse_twice(changes: Mapping[Any, Any]) -> None:
    """Refuse a mapping that gives one setting in two spellings."""
    check_nesting(changes, "a setting")
    spellings: dict[str, str] = {}
    for key, spelling in _given(changes):
        if key in spellings:
            raise InputError(
                f"{key} is given twice, as `{spellings[key]}` and as `{spelling}`. Keep one."
            )
        spellings[key] = spelling


def given_keys(changes: Mapping[Any, Any]) -> set[str]:
    """Return the whole key of each setting or component that `changes` decides."""
    check_nesting(changes, "a setting")
    return {key for key, _ in _given(changes)}


def overridden(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Return one mapping with all that `new` gives, and what only `old` gives."""
    return _joined(_without(old, given_keys(new)), new)


def _decides(path: tuple[str, ...], value: Any) -> bool:
    """Whether an entry gives its key a value, where a mapping mostly just heads other keys."""
    return not isinstance(value, Mapping) or any(part.endswith(_LIST) for part in path[-2:])


def _given(changes: Mapping[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yield the whole key of each thing that `changes` decides, and how it is spelt there."""
    for name, value in changes.items():
        if _decides(path := (*above, str(name)), value):
            yield whole_key(".".join(path)), ": {".join(path) + ": …" + "}" * len(above)
        if isinstance(value, Mapping):
            yield from _given(value, path)


def _without(changes: Any, keys: set[str], above: tuple[str, ...] = ()) -> Any:
    if not isinstance(changes, Mapping):
        return changes
    return {
        name: _without(value, keys, path)
        for name, value in changes.items()
        if not (_decides(path := (*above, name), value) and whole_key(".".join(path)) in keys)
    }


def _joined(old: Any, new: Any, prefix: str = "") -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        if prefix.startswith(KEYWORDS):
            return new
        # Beside a mapping, a lone value is the name of the component that the mapping sets.
        old, new = (part if isinstance(part, Mapping) else {"name": part} for part in (old, new))
    both = {name: _joined(old[name], new[name], f"{prefix}{name}.") for name in old if name in new}
    return {**old, **new, **both}
