"""Pictures among observations: left out beside a state, and decoded where they are JPEG."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ail.data.flatten import leaves
from ail.demos.formats.guards import check_size
from ail.envs.spaces import is_image

FLAT_PIXELS = 32 * 32
"""The smallest picture that is recognised in a flat list, as Minari's Arrow files hold them."""


def states_of(parts: dict[str, Any], name: str, unused: list[str]) -> dict[str, Any]:
    """Return the parts but for pictures and text, which go to `unused`, unless that is all."""
    kept = {key: part for key, part in parts.items() if any(map(_is_state, leaves(part)))} or parts
    unused += [f"{name}/{key}" for key in parts if key not in kept]
    return kept


def decoded(items: list[dict[str, Any]], source: Path) -> list[dict[str, Any]]:
    """Return episodes with pixels in place of the JPEG frames that Minari stores."""

    def pixels(frame: Any) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(bytes(frame)), formats=["JPEG"]))

    def decode(rows: Any) -> Any:
        if isinstance(rows, dict):
            return {key: decode(part) for key, part in rows.items()}
        return np.stack(list(map(pixels, rows))) if _is_jpeg(rows) else rows

    videos = filter(_is_jpeg, leaves(tuple(items)))
    check_size(sum(len(rows) * pixels(rows[0]).size for rows in videos), source)
    return list(map(decode, items))


def _is_state(rows: Any) -> bool:
    flat = rows.dtype == np.uint8 and math.prod(rows.shape[1:]) >= FLAT_PIXELS
    picture = flat or is_image(rows.shape[1:], rows.dtype) or _is_jpeg(rows)
    return not picture and rows.dtype.kind not in "SUO"


def _is_jpeg(rows: Any) -> bool:
    # Frames that happen to be equally long are stored as a matrix of bytes.
    if (np.ndim(rows), getattr(rows, "dtype", None)) not in ((1, "O"), (2, "u1")) or not rows.size:
        return False
    start = np.asarray(rows[0] if rows.ndim == 1 else rows[0, :10]).tobytes()
    return bool(re.match(rb"\xff\xd8\xff...JFIF", start, re.S))
