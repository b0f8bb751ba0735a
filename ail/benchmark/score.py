"""The score: a return on the scale from a random policy's, 0, to the expert's, 1."""

from typing import NamedTuple


class ScoreScale(NamedTuple):
    """The scale's two ends, or None for both where a score would mean nothing."""

    random_return: float | None = None
    expert_return: float | None = None

    def score(self, value: float) -> float | None:
        """Return the score of a return."""
        if self.random_return is None or self.expert_return is None:
            return None
        return (value - self.random_return) / (self.expert_return - self.random_return)


def return_text(value: float) -> str:
    """Word a return. A small one, such as Push-T's, keeps two decimals."""
    return f"{value:z,.{0 if abs(value) >= 10 else 2}f}"
