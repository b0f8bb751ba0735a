"""A setting that holds keyword arguments, whose names and types only their receiver knows."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ail.errors import InputError
from ail.settings.values import check_nesting, plain


@dataclasses.dataclass(frozen=True)
class Keywords:
    """Names and their JSON values. They are kept as text, so that settings can be hashed."""

    text: str = "{}"

    @staticmethod
    def of(values: Mapping[str, Any], key: str) -> "Keywords":
        """Hold values given from Python, as they are."""

        def simplified(value: Any) -> Any:
            if isinstance(value, np.ndarray | np.generic):
                return value.tolist()
            return os.fspath(value)

        check_nesting(values, key)
        try:
            return Keywords(json.dumps(dict(values), sort_keys=True, default=simplified))
        except (TypeError, ValueError):
            raise InputError(
                f"{key} must map names to numbers, text, switches, or lists and mappings of "
                f"those, not {values!r}. For anything else, give a function that makes the "
                "environment."
            ) from None

    def values(self) -> dict[str, Any]:
        """Return the arguments."""
        return json.loads(self.text)

    def updated(self, changes: Mapping[str, Any], key: str) -> "Keywords":
        """Add typed values. Text is a number, a switch or None where it spells one."""
        return Keywords.of(_merged(self.values(), _each(changes, _read)), key)

    def dump(self) -> dict[str, Any]:
        """Return what `updated` reads back as the same values."""
        return _each(self.values(), lambda text: text if _read(text) is text else json.dumps(text))


def _each(value: Any, change: Any) -> Any:
    """Apply `change` to every string in `value`."""
    if isinstance(value, Mapping):
        return {name: _each(part, change) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_each(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def _read(text: str) -> Any:
    if isinstance(spelt := plain(text), bool) or (spelt is None and text):
        return spelt
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    with contextlib.suppress(ValueError):
        return float(text.replace(".inf", "inf").replace(".nan", "nan"))  # as YAML spells them
    return text


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merged(old.get(name), part) for name, part in new.items()}
