"""A versioned `.npz` of named arrays, with a JSON header for all that is not an array."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ail.files import open_npz, replacing
from ail.runs.formats import upgraded
from ail.runs.migrations import VERSIONS

_HEADER = "header"


class Archive(NamedTuple):
    """The content of a policy file or a checkpoint."""

    header: dict[str, Any]
    arrays: Mapping[str, np.ndarray]

    def save(self, path: Path, kind: str) -> None:
        """Replace `path` in one step."""
        header = json.dumps({"format": kind, "format_version": VERSIONS[kind], **self.header})
        content: dict[str, Any] = {_HEADER: np.frombuffer(header.encode(), np.uint8), **self.arrays}
        with replacing(path) as file:
            np.savez(file, **content)

    @staticmethod
    def load(path: Path, kind: str, remedy: str | None = None) -> "Archive":
        """Read a file of the given kind. `remedy` says what to do if it is damaged."""
        with open_npz(path, remedy) as archive:
            header = json.loads(archive[_HEADER].tobytes()) if _HEADER in archive else {}
            arrays = {name: archive[name] for name in archive if name != _HEADER}
        version = header.pop("format_version", None) if header.get("format") == kind else None
        return Archive(upgraded(kind, version, header, path, arrays), arrays)
