"""Find out which settings a function reads, so that nobody has to keep a list of them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ail.errors import InputError

T = TypeVar("T")


def keys_read(function: Callable[[T], object], settings: T) -> set[str]:
    """Call `function` on `settings`, and return the dotted key of each one that it looked at."""
    keys: set[str] = set()
    try:
        function(_watched(settings, "", keys))
    except InputError:
        function(settings)  # so that the message names the real components
        raise
    return keys


def _watched(node: Any, prefix: str, keys: set[str]) -> Any:
    stand_in: Any = object.__new__(_watching(node.__class__))
    object.__setattr__(stand_in, "_watch", (node, prefix, keys))
    return stand_in


@functools.cache  # making a class takes longer than most checks do
def _watching(cls: type) -> type:
    """Return a subclass, which keeps the methods and properties, whose own reads count too."""
    is_leaf = {
        field.name: bool(field.metadata.keys() & {"setting", "any_of"})
        for field in dataclasses.fields(cls)
    }

    def look_up(self: Any, name: str) -> Any:
        if name == "__class__":  # so that comparisons and copies are of the real class
            return cls
        if name not in is_leaf:
            return object.__getattribute__(self, name)
        node, prefix, keys = object.__getattribute__(self, "_watch")
        keys.add(prefix + name)
        value = getattr(node, name)
        return value if is_leaf[name] else _watched(value, f"{prefix}{name}.", keys)

    return type("Watched", (cls,), {"__getattribute__": look_up})
