"""Read a stored file of any version, and refuse one that is damaged or from a later release."""

import reprlib
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError
from ail.runs.migrations import VERSIONS, upgrade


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


def check_types(content: Mapping[str, Any], kinds: Mapping[str, Any], path: Path) -> None:
    """Refuse a stored file in which a value is not of the type that `kinds` names."""
    for name, value in content.items():
        if name in kinds and not _fits(value, kinds[name]):
            raise damaged(path, f"{name} cannot be {reprlib.repr(value)}")


def _fits(value: Any, kind: Any) -> bool:
    if isinstance(kind, (type, types.UnionType)):
        if type(value) is int:  # it may stand for a float, and a table holds none beyond 64 bits
            return abs(value) < 2**63 and (isinstance(0, kind) or isinstance(0.0, kind))
        return isinstance(value, kind) and (type(value) is bool) == (kind is bool)
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return value in arguments
    items = value.values() if type(value) is dict else value
    return type(value) is origin and all(isinstance(item, arguments[-1]) for item in items)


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
