"""Draw Push-T, with no need of OpenGL."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from ail.envs import pusht_geometry as shapes

_ZOOM = 2  # Pillow smooths no edges, so the picture is drawn larger and reduced
_WALL, _FLOOR, _GOAL, _BLOCK, _PUSHER = "#59636e", "#1f2630", "#2f9e63", "#d7dde4", "#4c9aff"


def draw(pusher: complex, position: complex, turn: complex) -> np.ndarray:
    """Return the pixels, with y downwards as the demonstrators saw it."""
    picture = Image.new("RGB", (_ZOOM * shapes.SIZE, _ZOOM * shapes.SIZE), _WALL)
    pen = ImageDraw.Draw(picture)
    goal = _pixels(shapes.GOAL + shapes.GOAL_TURN * corner for corner in shapes.OUTLINE)
    pen.polygon(_pixels(shapes.ARENA), _FLOOR)
    pen.polygon(goal, _GOAL)
    pen.polygon(_pixels(position + turn * corner for corner in shapes.OUTLINE), _BLOCK)
    pen.line([*goal, *goal[:2]], _GOAL, 4 * _ZOOM, joint="curve")
    pen.ellipse(
        _pixels(pusher + side * shapes.PUSHER_RADIUS for side in (-1 - 1j, 1 + 1j)), _PUSHER
    )
    return np.asarray(picture.reduce(_ZOOM))


def _pixels(points: Iterable[complex]) -> list[tuple[float, float]]:
    return [(_ZOOM * point.real, _ZOOM * point.imag) for point in points]
