"""The shapes of Push-T, in pixels. A point is a complex number, which a product turns."""

import cmath
import math

SIZE, PUSHER_RADIUS = 512, 15
ARENA = (5 + 506j, 5 + 5j, 506 + 5j, 506 + 506j)
BAR = ((-60, 30), (60, 30), (60, 0), (-60, 0))
STEM = ((-15, 30), (-15, 120), (15, 120), (15, 30))
OUTLINE = (-60 + 0j, 60 + 0j, 60 + 30j, 15 + 30j, 15 + 120j, -15 + 120j, -15 + 30j, -60 + 30j)
CENTRE = 45j
"""Of the block's mass."""
GOAL, GOAL_TURN = 256 + 256j, cmath.rect(1, math.pi / 4)

_AREA = 6300
_PARTS = ((0.0, 30.0, 60.0), (30.0, 120.0, 15.0))  # each rectangle's bottom, top and half width

# Coverage grows by no more than the area that the outline sweeps outwards. That is half the
# integral, along the outline, of its speed across itself.
GAIN_A_PIXEL, GAIN_A_RADIAN = 120 * math.sqrt(2) / _AREA, 7425 / _AREA
"""The most coverage that a shift of the block can add, and a turn about `CENTRE`."""


def gap(point: complex) -> float:
    """Return the distance from a pusher at `point`, in the block's frame, to the block."""
    x, y = abs(point.real), point.imag
    bar = math.hypot(x - 60 if x > 60 else 0, y if y < 0 else y - 30 if y > 30 else 0)
    stem = math.hypot(x - 15 if x > 15 else 0, y - 30 if y < 30 else y - 120 if y > 120 else 0)
    return (bar if bar < stem else stem) - PUSHER_RADIUS


def coverage(position: complex, turn: complex) -> float:
    """Return the share of the goal that the block covers.

    In the goal's frame, Green's theorem gives the area inside each of its rectangles as the
    integral of x dy round the block, with both clipped to that rectangle.
    """
    position, turn, area = (position - GOAL) / GOAL_TURN, turn / GOAL_TURN, 0.0
    end = position + turn * OUTLINE[-1]
    for corner in OUTLINE:
        start, end = end, position + turn * corner
        y0, y1 = start.imag, end.imag
        for bottom, top, half in _PARTS:
            a = bottom if y0 < bottom else top if y0 > top else y0
            b = bottom if y1 < bottom else top if y1 > top else y1
            if a != b:
                x, slope = start.real, (end.real - start.real) / (y1 - y0)
                area += (b - a) * _mean_clipped(x + slope * (a - y0), x + slope * (b - y0), half)
    return area / _AREA


def _mean_clipped(a: float, b: float, half: float) -> float:
    """Return the mean of x, clipped to ±`half`, as x runs from `a` to `b`."""
    first = -half if a < -half else half if a > half else a
    last = -half if b < -half else half if b > half else b
    if first == last:
        return first
    return (first * (first - a) + (last - first) * (first + last) / 2 + last * (b - last)) / (b - a)
