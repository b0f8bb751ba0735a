"""Find out which settings a function reads, so that nobody has to keep a list of them."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from ail.errors import InputError

T = TypeVar("T")


def keys_read(function: Callable[[T], object], settings: T) -> set[str]:
    """Call `function` on `settings`, and return the dotted key of each one that it looked at."""
    keys: set[str] = set()

    def watched(node: Any, prefix: str) -> Any:
        fields = {field.name: field for field in dataclasses.fields(node)}

        def look_up(self: Any, name: str) -> Any:
            if name == "__class__":  # so that comparisons and copies are of the real class
                return type(node)
            if name not in fields:
                return object.__getattribute__(self, name)
            keys.add(prefix + name)
            value = getattr(node, name)
            is_leaf = fields[name].metadata.keys() & {"setting", "any_of"}
            return value if is_leaf else watched(value, f"{prefix}{name}.")

        # A subclass keeps the component's methods and properties, whose own reads count too.
        return object.__new__(type("Watched", (type(node),), {"__getattribute__": look_up}))

    try:
        function(watched(settings, ""))
    except InputError:
        function(settings)  # so that the message names the real components
        raise
    return keys
