"""The settings that a sweep varies, and the three ways to pick points among them."""

import collections
import contextlib
import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ail.errors import InputError, unknown
from ail.settings.spelling import KEYWORDS, whole_key
from ail.settings.values import is_none, plain

Point = dict[str, Any]
MOST_TRIALS, _MOST_POINTS = 1_000_000, 100_000
_RANGES = ("range", "log_range")


class Range(NamedTuple):
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float
    log: bool
    points: int | None
    whole: bool = False

    def draw(self, lot: int) -> float:
        """Return the number that 48 random bits stand for."""
        if self.points:
            return self.spaced()[lot % len(self.spaced())]
        share = lot / 2**48
        if self.whole:  # each whole number owns the stretch up to the next
            return min(int(self.high), math.floor(self._at(share, self.high + 1)))
        return self._rounded(self._at(share, self.high))

    @functools.lru_cache  # noqa: B019  # every draw asks for them
    def spaced(self) -> tuple[float, ...]:
        """Return `points` evenly spaced numbers."""
        assert self.points
        numbers = (self._at(i / (self.points - 1), self.high) for i in range(self.points))
        return tuple(dict.fromkeys(map(round if self.whole else self._rounded, numbers)))

    def _at(self, share: float, high: float) -> float:
        if self.log:
            return self.low * (high / self.low) ** share
        return self.low + share * (high - self.low)

    def _rounded(self, number: float) -> float:
        """Drop the last digits, in which two machines' arithmetic may differ."""
        return min(self.high, max(self.low, float(f"{number:.6g}")))


class Choice(NamedTuple):
    """A key and its values, some of which have choices of their own under them."""

    key: str
    values: tuple[Any, ...] | Range
    under: Mapping[Any, "Space"]

    def below(self, value: Any) -> "Space":
        """Return the choices under a value, in whatever letter case it is typed."""
        cases = {str(case).lower(): space for case, space in self.under.items()}
        return cases.get(str(value).lower(), ())

    @property
    def listed(self) -> tuple[Any, ...]:
        """The values that a grid visits."""
        if not isinstance(self.values, Range):
            return self.values
        if self.values.points is None:
            raise InputError(
                f"{self.key}: only the random design draws from a range. Add `points: 5` beside "
                "it, or list the values."
            )
        return self.values.spaced()


Space = tuple[Choice, ...]


def parse(content: Any, prefix: str = "") -> Space:
    """Return the space that a sweep file's mapping describes."""
    if is_none(content):
        return ()
    if not isinstance(content, dict):
        raise InputError(f"{prefix[:-1] or 'a space'} must map keys to values, not {content!r}.")
    choices: list[Choice] = []
    for name, value in content.items():
        key = whole_key(prefix + name)
        if isinstance(value, dict) and value and not value.keys() & {"cases", "points", *_RANGES}:
            choices += parse(value, key + ".")
        else:
            choices.append(_choice(key, value))
    return _without_repeats(choices)


def _without_repeats(choices: list[Choice]) -> Space:
    keys = [key for choice in choices for key in {inner.key for inner in every((choice,))}]
    if twice := [key for key, count in collections.Counter(keys).items() if count > 1]:
        raise InputError(f"{twice[0]} is in the space twice. Keep one.")
    return tuple(choices)


def _choice(key: str, given: Any) -> Choice:
    under: dict[Any, Space] = {}
    if isinstance(given, dict) and given:
        if "cases" not in given:
            return Choice(key, _range(key, given), {})
        if len(given) > 1 or not isinstance(given["cases"], dict):
            raise InputError(f"{key}: `cases` stands alone, and maps each value to its choices.")
        under = {plain(value): parse(space) for value, space in given["cases"].items()}
        given = list(given["cases"])
    if not given:
        raise InputError(f"{key} has no values. List some, or remove it.")
    listed = given if isinstance(given, list) else [given]
    values = tuple(value_of(key, value) for value in listed)
    refuse_repeats(key, values)
    return Choice(key, values, under)


def refuse_repeats(key: str, values: Sequence[Any]) -> None:
    """Refuse a list that has a value twice. A name is the same in any letter case."""
    seen = set()
    for value in values:
        is_name = isinstance(value, str) and value.isidentifier() and not key.startswith(KEYWORDS)
        if (same := value.lower() if is_name else value) in seen:
            raise InputError(f"{key} lists {value} twice. Keep one.")
        seen.add(same)


def value_of(key: str, given: Any) -> Any:
    """Return the value that is typed for a key. A list of one name is that name."""
    if isinstance(given, list):
        given = [value_of(key, item) for item in given]
        return given[0] if len(given) == 1 and not key.startswith(KEYWORDS) else tuple(given)
    if isinstance(given, dict):
        raise InputError(
            f"{key}: a list holds only names or numbers. Give a setting under one its whole key, "
            f"as in {key}.NAME.SETTING, or use `cases`."
        )
    return given if key.startswith(KEYWORDS) else plain(given)


def _range(key: str, given: dict[str, Any]) -> Range:
    for name in given.keys() - {"points", *_RANGES}:
        raise unknown(f"word under {key},", name, ["points", *_RANGES])
    kinds = [kind for kind in _RANGES if kind in given]
    if len(kinds) != 1:
        raise InputError(f"{key} needs one of `range` and `log_range`.")
    (kind,), points = kinds, plain(given.get("points"))
    if points is not None and not (type(points) is int and 2 <= points <= _MOST_POINTS):
        raise InputError(
            f"{key}: points must be a whole number, at least 2 and at most {_MOST_POINTS:,}, not "
            f"{points!r}."
        )
    with contextlib.suppress(TypeError, ValueError):
        low, high = plain(given[kind])
        numbers = {type(low), type(high)} <= {int, float}
        if numbers and low < high and (low > 0 or kind == "range"):
            return Range(low, high, kind == "log_range", points)
    bound = "0 < " if kind == "log_range" else ""
    raise InputError(
        f"{key}: {kind} must be [LOW, HIGH], with {bound}LOW < HIGH, not {given[kind]}."
    )


def every(space: Space) -> Iterator[Choice]:
    """Yield each choice, at any depth."""
    for choice in space:
        yield choice
        for under in choice.under.values():
            yield from every(under)


def overlaid(space: Space, changes: Space) -> Space:
    """Return `space` with other values for some keys, at whatever depth those stand.

    A value that stays keeps its sub-choices.
    """
    new = {choice.key: choice for choice in changes}

    def changed(old: Choice) -> Choice:
        choice = new.get(old.key, old)
        cases = [] if isinstance(choice.values, Range) else choice.values
        under = {value: tuple(map(changed, old.below(value))) for value in cases}
        if choice is not old:
            under = {value: overlaid(inner, choice.below(value)) for value, inner in under.items()}
        return choice._replace(under={value: inner for value, inner in under.items() if inner})

    kept = tuple(map(changed, space))
    keys = {choice.key for choice in every(kept)}
    return _without_repeats([*kept, *(choice for choice in changes if choice.key not in keys)])


def pinned(space: Space, fixed: Mapping[str, Any]) -> Space:
    """Return what is left to choose once some keys are fixed."""
    left: list[Choice] = []
    for choice in space:
        if choice.key in fixed:
            left += pinned(choice.below(fixed[choice.key]), fixed)
        else:
            under = {value: pinned(inner, fixed) for value, inner in choice.under.items()}
            left.append(choice._replace(under=under))
    return tuple(left)


def describe(space: Space) -> dict[str, Any]:
    """Return a space as plain values, to be stored and compared."""
    described: dict[str, Any] = {}
    for key, values, under in space:
        described[key] = values._asdict() if isinstance(values, Range) else values
        for value, inner in under.items():
            described[f"under {key}={value}"] = describe(inner)
    return described


def draw(space: Space, seed: int, number: int) -> Point:
    """Draw each choice uniformly, and a sub-choice only where its parent is drawn."""
    point, prefix = {}, f"{seed}/{number}/"
    for key, values, under in space:
        # A hash, unlike a library's generator, draws the same in every version.
        lot = int.from_bytes(hashlib.blake2s((prefix + key).encode()).digest()[:6])
        if isinstance(values, Range):
            point[key] = values.draw(lot)
        else:
            point[key] = value = values[lot % len(values)]
            if value in under:
                point |= draw(under[value], seed, number)
    return point


def grid(space: Space) -> Iterator[Point]:
    """Yield every combination, the last key changing fastest."""
    if not space:
        yield {}
        return
    first, rest = space[0], space[1:]
    for value in first.listed:
        for point in grid((*first.under.get(value, ()), *rest)):
            yield {first.key: value, **point}


def size(space: Space, combine: Callable[[Iterator[int]], int]) -> int:
    """Count points without making them. A grid combines its choices' by their product."""
    return combine(
        sum(max(1, size(choice.under.get(value, ()), combine)) for value in choice.listed)
        for choice in space
    )


def one_at_a_time(space: Space) -> Iterator[Point]:
    """Yield no change, then each value alone, followed by each of its sub-choices' values."""
    yield {}
    for choice in space:
        for value in choice.listed:
            for point in one_at_a_time(choice.under.get(value, ())):
                yield {choice.key: value, **point}
