"""Read a stored file of any version, and refuse one that is damaged or from a later release."""

import reprlib
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError
from ail.runs.migrations import VERSIONS as VERSIONS
from ail.runs.migrations import upgrade


def check_version(kind: str, version: object, path: Path) -> None:
    """Refuse a file that this release cannot read."""
    if version is None:
        raise InputError(f"{path} is not a {kind} file of ail's. Check the path.")
    if str(version) not in map(str, range(1, VERSIONS[kind] + 1)):
        raise InputError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{VERSIONS[kind]}. Upgrade ail."
        )


def damaged(path: Path, fault: str = "") -> InputError:
    """Return the error for a stored file that cannot be read, with its `fault` if that is known."""
    return InputError(
        f"{path} is damaged{fault and ': '}{fault}. Restore it, or move its folder away."
    )


def type_check(kinds: Mapping[str, Any]) -> Callable[[Mapping[str, Any], Path], None]:
    """Return what refuses a stored file in which a value is not of the type that `kinds` names."""
    tests = {name: _test_for(kind) for name, kind in kinds.items()}
    # A large sweep's status reads every result, and most values pass on their type alone.
    sure = {
        name: {float, str, type(None)} & {kind, *(typing.get_args(kind) * _is_union(kind))}
        for name, kind in kinds.items()
    }

    def check(content: Mapping[str, Any], path: Path) -> None:
        for name, value in content.items():
            if name in sure and type(value) not in sure[name] and not tests[name](value):
                raise damaged(path, f"{name} cannot be {reprlib.repr(value)}")

    return check


def _is_union(kind: Any) -> bool:
    return typing.get_origin(kind) in (typing.Union, types.UnionType)


def _test_for(kind: Any) -> Callable[[Any], bool]:
    """Return what tells whether a value from JSON or YAML fits an annotation."""
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is typing.Literal:
        return arguments.__contains__
    parts = [_test_for(argument) for argument in arguments]
    if _is_union(kind):
        return lambda value: any(fits(value) for fits in parts)
    if origin is dict and parts:
        return lambda value: type(value) is dict and all(map(parts[1], value.values()))
    if origin is list and parts:
        return lambda value: type(value) is list and all(map(parts[0], value))
    if origin in (int, float):  # a table holds no whole number beyond 64 bits
        return lambda value: abs(value) < 2**63 if type(value) is int else type(value) is origin
    return lambda value: kind is Any or type(value) is origin


def read_versioned(path: Path, kind: str, parse: Callable[[bytes], Any]) -> dict[str, Any]:
    """Return the mapping in a JSON or YAML file of the given kind, less its version."""
    try:
        content = parse(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        raise damaged(path) from None
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    return upgraded(kind, version, content, path)


def upgraded(
    kind: str, version: Any, content: Any, path: Path, arrays: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return what the file at `path` holds in today's format."""
    check_version(kind, version, path)
    try:
        return upgrade(kind, int(version), content, arrays or {})
    except (KeyError, TypeError, AttributeError):
        raise damaged(path) from None
