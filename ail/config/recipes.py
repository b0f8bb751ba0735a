"""How `auto` picks a recipe. It goes by the task's behaviour and the data, never by a name."""

import numpy as np

from ail.config.traits import Traits
from ail.data.units import Selection, spread_of

AUTO, FAST, STEER = "auto", "fast", "steer"
_AT_REST = 0.02  # of a column's usual step in the demonstrations
_SMOOTH = 0.5  # of its spread: the usual step of a position is less, and that of a contact more


def recipe_for(task: Traits, chosen: Selection) -> tuple[str, str]:
    """Return a preset's name, and the reason for it in words that follow "since"."""
    against = {
        "the actions are discrete": task.nvec,
        "the demonstrations have no actions to clone": not (chosen and task.has_actions),
        "the demonstrations are thinned, and steer clones whole stretches": task.thinned,
        "episodes end if nothing is done, as when a body has to balance": task.falls,
    }
    if reasons := [reason for reason, applies in against.items() if applies]:
        return FAST, reasons[0]
    if not len(columns := handled_columns(task, chosen)):
        return FAST, "random actions move all that the demonstrations move"
    listed = ", ".join(map(str, columns[:3])) + ", …" * (len(columns) > 3)
    return STEER, (
        f"the demonstrations move something that random actions mostly leave at rest (column "
        f"{listed} of the observation)"
    )


def handled_columns(task: Traits, chosen: Selection) -> np.ndarray:
    """Return the columns that behave like the position of an object that has to be handled."""
    episodes = [episode.observations.astype(float) for episode, _ in chosen]
    pace = np.sqrt((np.concatenate([np.diff(rows, axis=0) for rows in episodes]) ** 2).mean(0))
    spread = spread_of(np.concatenate(episodes))
    spread[task.columns or len(spread) :] = 0
    moves = (1e-3 * spread < pace) & (pace < _SMOOTH * spread)
    return np.flatnonzero(moves & (task.stir < _AT_REST * pace))
