"""One episode of Push-T on pymunk, with the constants of Chi et al. (2023)."""

import atexit
import cmath
import itertools
import weakref
from collections.abc import Sequence

import pymunk
from pymunk._chipmunk_cffi import ffi, lib  # pymunk's own wrappers take as long as the physics

from ail.envs import pusht_geometry as shapes

TICK, TICKS = 0.01, 10
"""Seconds of a step of the physics, and how many of those an action lasts."""
_STIFFNESS, _DAMPING = 100, 20


def _speeds(offset: float, speed: float) -> list[float]:
    """Return the pusher's speed in each tick, as its controller closes an `offset`."""
    speeds = []
    for _ in range(TICKS):
        speed += TICK * (_STIFFNESS * offset - _DAMPING * speed)
        offset -= TICK * speed
        speeds.append(speed)
    return speeds


# The controller is linear, and nothing stops the pusher.
_RESPONSE = tuple(zip(_speeds(1, 0), _speeds(0, 1), strict=True))
_MOVE = tuple(TICK * sum(speeds) for speeds in zip(*_RESPONSE, strict=True))
_PATH = tuple(TICK * sum(map(abs, speeds)) for speeds in zip(*_RESPONSE, strict=True))
_spaces: weakref.WeakSet[pymunk.Space] = weakref.WeakSet()


@atexit.register
def _leave_to_the_system() -> None:
    """A space that is freed after pymunk's own module has gone prints a traceback."""
    for space in _spaces:
        ffi.gc(space._space, None)


class World:
    """The pusher and the block. `state` has the x and y of each, and then the block's angle."""

    def __init__(self, state: Sequence[float], *, as_a_reset: bool = False) -> None:
        self._space = space = pymunk.Space()
        _spaces.add(space)
        space.damping = 0  # so the block keeps no speed
        for start, end in itertools.pairwise([*shapes.ARENA, shapes.ARENA[0]]):
            ends = (start.real, start.imag), (end.real, end.imag)
            space.add(pymunk.Segment(space.static_body, *ends, 2))
        self._pusher = pusher = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._block = block = pymunk.Body(1, 2 * pymunk.moment_for_poly(1, shapes.BAR))
        block.center_of_gravity = shapes.CENTRE.real, shapes.CENTRE.imag
        pusher.position = state[0], state[1]
        # A reset turns the block last, about its centre, which moves it as in `gym-pusht`.
        block.angle = 0 if as_a_reset else state[4]
        block.position, block.angle = (state[2], state[3]), state[4]
        space.add(pusher, pymunk.Circle(pusher, shapes.PUSHER_RADIUS))
        space.add(block, pymunk.Poly(block, shapes.BAR), pymunk.Poly(block, shapes.STEM))
        space.step(TICK)
        self.pusher, self._velocity = complex(*pusher.position), 0j
        self.position, self.angle = complex(*block.position), block.angle
        self.turn = cmath.rect(1, self.angle)
        self.relative = (self.pusher - self.position) / self.turn
        """The pusher in the block's frame."""
        self._gap: float | None = None
        """Between the two, while the block is at rest."""

    def advance(self, target: complex) -> float:
        """Steer the pusher for one action. Return the most that the coverage can have grown."""
        start, offset, velocity = self.pusher, target - self.pusher, self._velocity
        self.pusher = start + _MOVE[0] * offset + _MOVE[1] * velocity
        self._velocity = _RESPONSE[-1][0] * offset + _RESPONSE[-1][1] * velocity
        if (before := self._gap) is not None:
            self.relative = (self.pusher - self.position) / self.turn
            self._gap = shapes.gap(self.relative)
            if before + self._gap > _PATH[0] * abs(offset) + _PATH[1] * abs(velocity):
                return 0.0  # the path is too short to have touched the block

        space, pusher, block = self._space._space, self._pusher._body, self._block._body
        lib.cpBodySetPosition(pusher, (start.real, start.imag))
        for of_offset, of_velocity in _RESPONSE:
            now = of_offset * offset + of_velocity * velocity
            lib.cpBodySetVelocity(pusher, (now.real, now.imag))
            lib.cpSpaceStep(space, TICK)
        place, angle = lib.cpBodyGetPosition(block), lib.cpBodyGetAngle(block)
        position, turn = complex(place.x, place.y), cmath.rect(1, angle)
        shift = abs(position - self.position + (turn - self.turn) * shapes.CENTRE)
        gain = shapes.GAIN_A_PIXEL * shift + shapes.GAIN_A_RADIAN * abs(angle - self.angle)
        self.position, self.angle, self.turn = position, angle, turn
        self.relative = (self.pusher - position) / turn
        self._gap = None if gain else shapes.gap(self.relative)
        return gain
