"""The version of each stored format. Raising one takes a migration from the last, and a test."""

from pathlib import Path

from ail.errors import InputError

VERSIONS = {"config": 1, "result": 1, "policy": 1, "checkpoint": 1}


def check_version(kind: str, version: object, path: Path) -> None:
    """Refuse a file that this release cannot read."""
    if version is None:
        raise InputError(f"{path} is not a {kind} file of ail's. Check the path.")
    if str(version) != str(VERSIONS[kind]):
        raise InputError(
            f"{path} has format version {version}, and this release reads version "
            f"{VERSIONS[kind]}. Upgrade ail."
        )
