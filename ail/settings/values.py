"""Turn one value, as a person typed it, into the type and range that its setting declares."""

import contextlib
import math
import numbers
import operator
import os
import typing
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from ail.errors import InputError, unknown

if TYPE_CHECKING:  # it loads JAX, which `ail status` does without
    from ail.settings.fields import Setting

MOST_LEVELS = 50
_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_BOUNDS = (
    ("above", "above", operator.gt),
    ("least", "at least", operator.ge),
    ("below", "below", operator.lt),
    ("most", "at most", operator.le),
)


def is_none(value: Any) -> bool:
    """Whether `value` is one of the spellings of "nothing"."""
    return value is None or (isinstance(value, str) and value.lower() in ("none", "null", "~", ""))


def too_deep(name: str) -> InputError:
    """Return the error for lists and mappings that are nested past the limit."""
    return InputError(
        f"{name} nests lists or mappings over {MOST_LEVELS} deep, or holds itself. Flatten it."
    )


def check_nesting(value: Any, name: str) -> None:
    """Refuse a value so deep that reading it would overflow the stack."""
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        holders = {id(part): part for part in level if isinstance(part, list | tuple | Mapping)}
        if not holders:
            return
        level = [
            item
            for part in holders.values()
            for item in (part.values() if isinstance(part, Mapping) else part)
        ]
    raise too_deep(name)


def plain(value: Any) -> Any:
    """Return typed text as the value that it spells, so that `1e-3` and `0.001` compare equal."""
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if not isinstance(value, str):
        return value
    if is_none(value) or value.lower() in _SWITCHES:
        return _SWITCHES.get(value.lower())
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(value)):
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return value


def word(value: Any) -> str:
    """Return a value as a person would type it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(word, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def convert(key: str, value: Any, kind: Any, setting: "Setting") -> Any:
    """Return `value` as a `kind` within the bounds of `setting`, or raise `InputError`."""
    if type(None) in typing.get_args(kind):
        if is_none(value):
            return None
        (kind,) = set(typing.get_args(kind)) - {type(None)}
    if typing.get_origin(kind) is tuple:
        return _tuple(key, value, typing.get_args(kind), setting)
    if typing.get_origin(kind) is Literal:
        return _choice(key, value, typing.get_args(kind))
    if setting.among is not None:
        return _choice(key, value, tuple(setting.among))
    if kind is bool:
        if str(value).lower() not in _SWITCHES:
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return _SWITCHES[str(value).lower()]
    if kind is str:
        if not isinstance(value, str | os.PathLike) or not str(value):
            raise InputError(f"{key} must be a name or a path, not {value!r}.")
        return os.fspath(value)
    number = _number(key, value, whole=kind is int)
    _check_bounds(key, number, setting)
    return number


def _tuple(key: str, value: Any, kinds: tuple[Any, ...], setting: "Setting") -> tuple[Any, ...]:
    """A lone value stands for a list of one. The setting's bounds hold for each item."""
    items = value if isinstance(value, list | tuple) else [value]
    if isinstance(value, str) and "," in value:
        raise InputError(f"{key} is a list. Write it in square brackets: [{value.strip('()')}].")
    kinds = kinds[:1] * len(items) if kinds[-1] is ... else kinds
    if len(items) != len(kinds):
        raise InputError(f"{key} must be a list of {len(kinds)} values, not {word(value)}.")
    return tuple(convert(key, *pair, setting) for pair in zip(items, kinds, strict=True))


def _choice(key: str, value: Any, choices: tuple[Any, ...]) -> Any:
    name = "none" if is_none(value) else str(value)
    by_name = {str(choice).lower(): choice for choice in choices}
    if name.lower() not in by_name:
        raise unknown(key, name, map(str, choices))
    return by_name[name.lower()]


def _number(key: str, value: Any, *, whole: bool) -> float:
    error = InputError(f"{key} must be a {'whole' if whole else 'finite'} number, not {value!r}.")
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise error
    try:
        number = float(value)
    except (ValueError, OverflowError):
        raise error from None
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise error
    return int(number) if whole else number


def _check_bounds(key: str, number: float, setting: "Setting") -> None:
    bounds = [
        (words, holds, limit)
        for name, words, holds in _BOUNDS
        if (limit := getattr(setting, name)) is not None
    ]
    if not all(holds(number, limit) for _, holds, limit in bounds):
        allowed = " and ".join(f"{words} {limit}" for words, _, limit in bounds)
        raise InputError(f"{key} must be {allowed}, not {number}.")
