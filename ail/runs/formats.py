"""The version of each stored format. Raising one takes a migration from the last, and a test."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError

VERSIONS = {"config": 1, "result": 1, "policy": 1, "checkpoint": 1, "sweep": 1, "table": 1}


def check_version(kind: str, version: object, path: Path) -> None:
    """Refuse a file that this release cannot read."""
    if version is None:
        raise InputError(f"{path} is not a {kind} file of ail's. Check the path.")
    if str(version) != str(VERSIONS[kind]):
        raise InputError(
            f"{path} has format version {version}, and this release reads version "
            f"{VERSIONS[kind]}. Upgrade ail."
        )


def damaged(path: Path) -> InputError:
    """Return the error for a stored file that cannot be read."""
    return InputError(f"{path} is damaged. Restore it, or move its folder away.")


def read_versioned(path: Path, kind: str, parse: Callable[[bytes], Any]) -> dict[str, Any]:
    """Return the mapping in a JSON or YAML file of the given kind, less its version."""
    try:
        content = parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError):
        raise damaged(path) from None
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    check_version(kind, version, path)
    return dict(content)
