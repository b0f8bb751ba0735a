"""Apply nested or dotted changes to a tree of components, and write the tree out again."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from ail.errors import InputError, unknown
from ail.settings.values import convert, is_none

T = TypeVar("T")


def apply(node: T, changes: Any, prefix: str = "") -> T:
    """Return `node` with `changes`, a mapping of checked keys to checked values, applied."""
    fields = {field.name: field for field in dataclasses.fields(typing.cast(Any, node))}
    kinds = typing.get_type_hints(type(node))
    for name, value in _items(changes, prefix):
        key = prefix + name
        if name not in fields:
            raise unknown("setting", key, [prefix + known for known in fields])
        old, facts = getattr(node, name), fields[name].metadata
        if "setting" in facts:
            if isinstance(value, Mapping):
                raise InputError(f"{key} takes one value and has no settings under it.")
            new = convert(key, value, kinds[name], facts["setting"])
        elif "one_of" in facts:
            new = _apply_one_of(old, value, key, facts["one_of"])
        elif "any_of" in facts:
            new = _apply_any_of(old, value, key, facts["any_of"])
        else:
            new = apply(old, value, key + ".")
        node = dataclasses.replace(typing.cast(Any, node), **{name: new})
    return node


def dump(node: Any) -> dict[str, Any]:
    """Return every setting of `node` as plain nested values, which `apply` reads back."""
    plain: dict[str, Any] = {}
    for field in dataclasses.fields(node):
        value, facts = getattr(node, field.name), field.metadata
        if "setting" in facts:
            plain[field.name] = value
        elif "one_of" in facts:
            plain[field.name] = {"name": _name(value, facts["one_of"]), **dump(value)}
        elif "any_of" in facts:
            plain[field.name] = {_name(member, facts["any_of"]): dump(member) for member in value}
        else:
            plain[field.name] = dump(value)
    return plain


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """Describe each setting in which two results of `dump` differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("name") != new.get("name"):
            return differences(old["name"], new["name"], key)
        if old.keys() != new.keys():
            return differences(list(old), list(new), key)
        prefix = key and key + "."
        return [line for name in old for line in differences(old[name], new[name], prefix + name)]
    return [] if old == new else [f"{key} was {old} and is now {new}"]


class _Dotted(dict[str, Any]):
    """The rest of a dotted key. It adds to a section, where a mapping could replace it."""


def _items(changes: Any, prefix: str) -> list[tuple[str, Any]]:
    if changes is None or changes == "":  # a heading in a file, with nothing under it
        return []
    if not isinstance(changes, Mapping):
        raise InputError(
            f"{prefix[:-1]} is a section, so it cannot be {changes!r}. Set a key under it."
        )
    items = []
    for key, value in changes.items():
        name, dot, rest = str(key).partition(".")
        items.append((name, _Dotted({rest: value}) if dot else value))
    return items


def _name(member: Any, table: Mapping[str, type]) -> str:
    return next(name for name, cls in table.items() if type(member) is cls)


def _member(name: Any, key: str, table: Mapping[str, type], present: tuple[Any, ...]) -> Any:
    """Return the component called `name`: the one already there, else one with its defaults."""
    cls = table.get(str(name).lower())
    if cls is None:
        raise unknown(key, str(name), table)
    return next((member for member in present if type(member) is cls), None) or cls()


def _apply_one_of(old: Any, value: Any, key: str, table: Mapping[str, type]) -> Any:
    changes = dict(value) if isinstance(value, Mapping) else {"name": value}
    if "name" in changes:
        old = _member(changes.pop("name"), key + ".name", table, (old,))
    return apply(old, changes, key + ".")


def _apply_any_of(
    old: tuple[Any, ...], value: Any, key: str, table: Mapping[str, type]
) -> tuple[Any, ...]:
    kept = old if isinstance(value, _Dotted) else ()
    if not isinstance(value, Mapping):
        names = [] if is_none(value) else value if isinstance(value, list | tuple) else [value]
        value = {str(name): {} for name in names}
    members = {type(member): member for member in kept}
    for name, changes in _items(value, key + "."):
        member = _member(name, key, table, (*members.values(), *old))
        members[type(member)] = apply(member, changes, f"{key}.{name}.")
    return tuple(members[cls] for cls in table.values() if cls in members)
