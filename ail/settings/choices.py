"""List every setting that a tree of components can have, from the declarations themselves."""

import dataclasses
import itertools
import operator
import typing
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ail.settings.fields import Setting
from ail.settings.keywords import Keywords
from ail.settings.tree import has_settings, name_of


class Choice(NamedTuple):
    """A setting, with each set of other settings under which it has an effect."""

    key: str
    study: str | None
    default: Any
    values: list[Any]
    """Those that the study tries, or else all that there are. Empty for a free number or name."""
    active: list[dict[str, Any]]
    doc: str


def list_choices(root: type) -> list[Choice]:
    """Return the settings of `root` and of every component that it can hold."""
    return list(_section(root, root, "", [{}]))


def _section(root: type, cls: type, prefix: str, active: list[dict[str, Any]]) -> Iterator[Choice]:
    for field in dataclasses.fields(cls):
        yield from _field(root, cls, field, prefix, active)


def _field(
    root: type, cls: type, field: dataclasses.Field[Any], prefix: str, active: list[dict[str, Any]]
) -> Iterator[Choice]:
    key, facts = prefix + field.name, field.metadata
    if setting := facts.get("setting"):
        for path, wanted in {**setting.requires, **setting.shows_under}.items():
            active = _both(active, _ways(root, path, wanted))
        values = _values(typing.get_type_hints(cls)[field.name], setting)
        default = {} if isinstance(field.default, Keywords) else field.default
        yield Choice(key, setting.study, default, values, active, setting.doc)
    elif setting := facts.get("one_of"):
        table, selector = setting.among, _selector(key, setting.among)
        default = name_of(field.default, table)
        yield Choice(selector, setting.study, default, list(table), active, setting.doc)
        owners: dict[dataclasses.Field[Any], list[str]] = {}  # an inherited field is one object
        for name, member in table.items():
            for declared in dataclasses.fields(member):
                owners.setdefault(declared, []).append(name)
        for declared, names in owners.items():
            ways = [{}] if names == list(table) else [{selector: name} for name in names]
            yield from _field(root, table[names[0]], declared, key + ".", _both(active, ways))
    elif setting := facts.get("any_of"):
        table = setting.among
        (default,) = (name_of(member, table) for member in typing.cast(Any, field.default))
        yield Choice(key, setting.study, default, ["none", *table], active, setting.doc)
        for name, member in table.items():
            yield from _section(root, member, f"{key}.{name}.", _both(active, [{key: name}]))
    elif "from_task" not in facts:
        yield from _section(root, type(field.default), key + ".", active)


def _selector(key: str, table: Mapping[str, type]) -> str:
    return f"{key}.name" if has_settings(table) else key


def _ways(root: type, path: str, wanted: Any) -> list[dict[str, Any]]:
    """Turn a requirement on a component's trait into the names of those that have it."""
    section, _, trait = path.partition(".")
    facts = next(field.metadata for field in dataclasses.fields(root) if field.name == section)
    if "one_of" not in facts:
        return [{path: wanted}]
    table = facts["one_of"].among
    selector = _selector(section, table)
    has = operator.attrgetter(trait)
    return [{selector: name} for name, cls in table.items() if has(cls()) == wanted]


def _both(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join each way of `first` to each of `second` that it does not contradict."""
    return [a | b for a, b in itertools.product(first, second) if a | b == b | a]


def _values(kind: Any, setting: Setting) -> list[Any]:
    if setting.grid or setting.among:
        return list(setting.grid or setting.among or ())
    if typing.get_origin(kind) is Literal:
        return list(typing.get_args(kind))
    return [False, True] if kind is bool else []
