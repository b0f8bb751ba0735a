"""Apply nested or dotted changes to a tree of components, and write the tree out again."""

import dataclasses
import functools
import logging
import operator
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from ail.errors import InputError, unknown
from ail.settings import plugins
from ail.settings.keywords import Keywords
from ail.settings.spelling import refuse_twice
from ail.settings.values import convert, is_none, plain, word

log = logging.getLogger(__name__)

T = TypeVar("T")
Table = Mapping[str, type]
_BY_RULE = "by_rule"
"""A tree's root may list keys there whose values are still open. Setting one closes it."""


def apply(node: T, changes: Any, prefix: str = "") -> T:
    """Return `node` with `changes`, a mapping of checked keys to checked values, applied."""
    if not prefix and isinstance(changes, Mapping):
        refuse_twice(changes)
    fields, kinds = _fields(node), _kinds(type(node))
    changed: dict[str, Any] = {}
    for name, value in _items(changes, prefix):
        key = prefix + name
        if name not in fields:
            raise unknown("setting", key, [prefix + known for known in fields])
        old, facts = changed.get(name, getattr(node, name)), fields[name].metadata
        new: Any
        if isinstance(old, Keywords):
            new = old
            for argument, given in _items(value, key + "."):
                new = new.updated({argument: given}, key)
        elif "setting" in facts:
            if isinstance(value, Mapping):
                raise InputError(f"{key} takes one value and has no settings under it.")
            new = convert(key, value, kinds[name], facts["setting"])
        elif "one_of" in facts:
            new = _Section(key, facts["one_of"].among, kinds[name]).apply_one(old, value)
        elif "any_of" in facts:
            base = typing.get_args(kinds[name])[0]
            new = _Section(key, facts["any_of"].among, base).apply_any(old, value)
        else:
            new = apply(old, value, key + ".")
        changed[name] = new
    if not prefix and _BY_RULE not in changed and (left := getattr(node, _BY_RULE, ())):
        given = set(_keys(changes))
        changed[_BY_RULE] = tuple(key for key in left if key not in given)
    return dataclasses.replace(typing.cast(Any, node), **changed) if changed else node


def dump(node: Any) -> dict[str, Any]:
    """Return every setting of `node` as plain nested values, which `apply` reads back."""
    dumped: dict[str, Any] = {}
    for name, field in _fields(node).items():
        value, facts = getattr(node, name), field.metadata
        if "setting" in facts:
            dumped[name] = value.dump() if isinstance(value, Keywords) else _listed(value)
        elif "one_of" in facts:
            table = facts["one_of"].among
            chosen, inner = name_of(value, table), dump(value)
            dumped[name] = {"name": chosen, **inner} if inner or has_settings(table) else chosen
        elif "any_of" in facts:
            dumped[name] = {name_of(each, facts["any_of"].among): dump(each) for each in value}
        else:
            dumped[name] = dump(value)
    return dumped


def walk(node: Any, prefix: str = "") -> Iterator[tuple[str, dataclasses.Field[Any], Any]]:
    """Yield the key, the declaration and the value of everything in `node`, sections included."""
    for name, field in _fields(node).items():
        key, value = prefix + name, getattr(node, name)
        yield key, field, value
        if "any_of" in field.metadata:
            for member in value:
                yield from walk(member, f"{key}.{name_of(member, field.metadata['any_of'].among)}.")
        elif "setting" not in field.metadata:
            yield from walk(value, key + ".")


def active(root: Any) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    """Return the declaration and the value of each key in `root` whose `requires` are met."""
    return {
        key: (field, value)
        for key, field, value in walk(root)
        if all(
            operator.attrgetter(path)(root) == wanted for path, wanted in requires(field).items()
        )
    }


def requires(field: dataclasses.Field[Any]) -> Mapping[str, Any]:
    """Return what other keys must be for a field to have an effect."""
    return field.metadata["setting"].requires if "setting" in field.metadata else {}


def own_components(node: Any) -> list[type]:
    """Return the class of each of the user's own components in `node`."""
    values = [value for _, _, value in walk(node)]
    values += [member for value in values if isinstance(value, tuple) for member in value]
    classes = filter(dataclasses.is_dataclass, map(type, values))
    return [cls for cls in classes if not cls.__module__.startswith("ail.")]


def name_of(member: Any, table: Table) -> str:
    """Return the name that chooses a component."""
    names = {cls: name for name, cls in table.items()}
    return names.get(type(member)) or plugins.name_of(type(member))


def has_settings(table: Table) -> bool:
    """Whether a section that holds one of `table` is written as a mapping with a `name`."""
    return any(map(_fields, table.values()))


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """Describe each place in which two nested mappings, such as results of `dump`, differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        spell = word if word(old) != word(new) else str  # which rounds nothing
        return [] if old == new else [f"{key} was {spell(old)} and is now {spell(new)}"]
    if old.get("name") != new.get("name"):
        return differences(old.get("name"), new.get("name"), key)
    if key.endswith("regularisers") and list(old) != list(new):  # they act in their order
        return differences(list(old), list(new), key)
    lines = []
    for name in old | new:
        inner = f"{key}.{name}".removeprefix(".")
        if name in old and name in new:
            lines += differences(old[name], new[name], inner)
        else:
            lines.append(f"{inner} has been {'added' if name in new else 'removed'}")
    return lines


class _Dotted(dict[str, Any]):
    """The rest of a dotted key. It changes a member of a section, where a mapping lists them."""


_kinds: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def _listed(value: Any) -> Any:
    """Return tuples as lists, which is how YAML and JSON give them back."""
    return list(map(_listed, value)) if isinstance(value, tuple) else value


def _fields(node: Any) -> Mapping[str, dataclasses.Field[Any]]:
    return _declared(node if isinstance(node, type) else type(node))


@functools.cache
def _declared(cls: Any) -> Mapping[str, dataclasses.Field[Any]]:
    return {f.name: f for f in dataclasses.fields(cls) if "from_task" not in f.metadata}


def _keys(changes: Any, prefix: str = "") -> Iterator[str]:
    """Yield the dotted key of each value in nested changes."""
    for name, value in changes.items() if isinstance(changes, Mapping) else ():
        yield f"{prefix}{name}"
        yield from _keys(value, f"{prefix}{name}.")


def _items(changes: Any, prefix: str) -> list[tuple[str, Any]]:
    """Split each key at its first dot. Shorter keys lead, so a component is chosen, then set."""
    if changes is None or changes == "":  # a heading in a file, with nothing under it
        return []
    if not isinstance(changes, Mapping):
        raise InputError(
            f"{prefix[:-1]} is a section, so it cannot be {changes!r}. Set a key under it."
        )
    items = []
    for key in sorted(changes, key=lambda key: str(key).removesuffix(".name").count(".")):
        name, dot, rest = str(key).partition(".")
        items.append((name, _Dotted({rest: changes[key]}) if dot else changes[key]))
    return items


class _Section(typing.NamedTuple):
    """The place at `key` for components of `table`, or for a user's subclasses of `base`."""

    key: str
    table: Table
    base: type

    def apply_one(self, old: Any, value: Any) -> Any:
        changes = dict(value) if isinstance(value, Mapping) else {"name": value}
        new = self._member(changes.pop("name"), (old,)) if "name" in changes else old
        # What two components inherit from one class, such as a network's size, is carried over.
        if new is not old:
            shared = [
                name for name, field in _fields(new).items() if _fields(old).get(name) is field
            ]
            new = dataclasses.replace(new, **{name: getattr(old, name) for name in shared})

        for key in list(changes):
            first = str(key).partition(".")[0]
            if first in _fields(new):
                continue
            if owners := [name for name, cls in self.table.items() if first in _fields(cls)]:
                apply(self.table[owners[0]](), {key: changes.pop(key)}, self.key + ".")
                self._ignore(key, f"{self.key} is {name_of(new, self.table)}", owners)
        return apply(new, changes, self.key + ".")

    def apply_any(self, old: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
        if isinstance(value, _Dotted):
            ((key, change),) = value.items()
            module, colon, rest = key.rpartition(":")  # a module's name may hold dots
            name, dot, rest = rest.partition(".")
            name, change = module + colon + name, _Dotted({rest: change}) if dot else change
            new = apply(self._member(name, old), change, f"{self.key}.{name}.")
            if type(new) not in map(type, old):
                self._ignore(key, f"{self.key} does not list it", [name])
            return tuple(new if type(member) is type(new) else member for member in old)

        if isinstance(value, str) and not value:  # a heading with nothing under it
            return old
        if not isinstance(value, Mapping):
            off = is_none(value) or plain(value) is False
            names = [] if off else value if isinstance(value, list | tuple) else [value]
            value = {name if isinstance(name, type) else str(name): {} for name in names}
        members = [
            apply(self._member(name, old), changes, f"{self.key}.{name}.")
            for name, changes in value.items()
        ]
        by_class = {type(member): member for member in members}
        return tuple(
            by_class[cls]
            for cls in {**dict.fromkeys(self.table.values()), **by_class}
            if cls in by_class
        )

    def _member(self, name: Any, present: tuple[Any, ...]) -> Any:
        """Return the component called `name`: the one already there, else one with its defaults."""
        if isinstance(name, type) or ":" in str(name):
            cls = plugins.load(name, self.base, self.key)
        elif str(name).lower() in self.table:
            cls = self.table[str(name).lower()]
        else:
            raise unknown(self.key, str(name), [*self.table, "MODULE:CLASS for your own"])
        return next((member for member in present if type(member) is cls), None) or cls()

    def _ignore(self, key: str, reason: str, owners: list[str]) -> None:
        log.warning(
            "%s.%s has no effect: it belongs to %s, and %s.",
            *(self.key, key, " or ".join(owners), reason),
        )
