"""The demonstrations on the device: the selected transitions, and nothing between them."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.episode import Episode
from ail.data.goal import Goal
from ail.data.history import SequenceDraw, draw_sequences
from ail.data.rows import FALLEN, NOTHING, STEP, Draw, Rows, draw, draw_windows
from ail.data.units import Origin


class ExpertData(NamedTuple):
    """One stream of `rows`. The first `size` places of `used` are drawn, each with a `weight`."""

    rows: Rows
    used: jax.Array
    weight: jax.Array
    size: jax.Array
    held: jax.Array
    """How many more places follow, at which a demonstration has ended and stays at the goal."""

    @staticmethod
    def of(
        chosen: Sequence[tuple[Episode, range]],
        action_size: int = 0,
        origin: Origin = Origin(),
        goal: Goal | None = None,
        time_limit: int = 0,
    ) -> "ExpertData":
        """Lay out episodes, each with the range of its transitions to use.

        A termination's absorbing row is always in use. Since it escapes the thinning that the other
        rows go through, it weighs 1 / stride. The rewards and the other transitions are left blank,
        so they cannot leak. Episodes without actions get `action_size` zeros. With a `goal`, one
        that stops early without terminating repeats its last action there until the `time_limit`.
        """
        observations, actions, kinds = [], [], []
        used: list[int] = []
        weight: list[float] = []
        held: list[int] = []
        start = 0
        for episode, times in chosen:
            selected = np.isin(np.arange(len(episode) + 1), times)[:, None]
            seen = episode.observations - origin.observation
            observations.append(np.where(selected | np.roll(selected, 1), seen, 0))
            taken = episode.actions
            taken = (
                np.zeros((len(episode), action_size)) if taken is None else taken - origin.action
            )
            actions.append(np.where(selected, np.pad(taken, [(0, 1), (0, 0)]), 0))
            kinds += [*np.where(selected[:-1, 0], STEP, NOTHING)]
            kinds.append(FALLEN if episode.terminated else NOTHING)
            used += [start + time for time in times]
            weight += [1.0] * len(times)
            if episode.terminated:
                used.append(start + len(episode))
                weight.append(1 / times.step)
            start += len(episode) + 1
            if goal and not episode.terminated and episode.played < time_limit:
                observations.append(np.tile(goal.reached_from(seen[-1]), (2, 1)))
                actions.append(np.pad(taken[-1:], [(0, 1), (0, 0)]))
                kinds += [STEP, NOTHING]
                held += [start] * len(range(episode.played, time_limit, times.step))
                start += 2
        rows = Rows(
            observation=jnp.asarray(np.concatenate(observations, dtype=np.float32)[None]),
            action=jnp.asarray(np.concatenate(actions, dtype=np.float32)[None]),
            reward=jnp.zeros((1, start)),
            kind=jnp.asarray(np.array([kinds], np.int8)),
        )
        places = used + held, weight + [1.0] * len(held), len(used), len(held)
        return ExpertData(rows, *(jnp.asarray(np.array(x)) for x in places))

    def take(self, picks: jax.Array) -> Draw:
        """Return the rows in use with the given numbers."""
        return draw(self.rows, jnp.zeros_like(picks), self.used[picks], self.weight[picks])

    def sample(self, key: jax.Array, size: int, *, held: bool = False) -> Draw:
        """Draw rows uniformly from those in use, and if asked from those at the goal too."""
        return self.take(jax.random.randint(key, (size,), 0, self.size + held * self.held))

    def windows(self, picks: jax.Array, length: int) -> Draw:
        """Return `length` consecutive rows from each. Those at the goal have no weight."""
        drawn = draw_windows(self.rows, jnp.zeros_like(picks), self.used[picks], length)
        weight = self.weight[picks] * (picks < self.size)
        return drawn._replace(weight=drawn.weight * weight[:, None])

    def sample_sequences(self, key: jax.Array, size: int, before: int, length: int) -> SequenceDraw:
        """Draw the same rows, each as the one step with weight in a sequence that starts there."""
        picks = jax.random.randint(key, (size,), 0, self.size)
        drawn = draw_sequences(self.rows, jnp.zeros_like(picks), self.used[picks], before, length)
        weight = jnp.zeros((size, length)).at[:, 0].set(self.weight[picks])
        return drawn._replace(windows=drawn.windows._replace(weight=weight))


def same_shape(experts: Sequence[ExpertData]) -> list[ExpertData]:
    """Pad selections of different sizes alike, with places that start no transition."""
    length = max(expert.rows.kind.shape[1] for expert in experts)
    count = max(len(expert.used) for expert in experts)

    def padded(expert: ExpertData) -> ExpertData:
        extra, last = (0, count - len(expert.used)), expert.rows.kind.shape[1] - 1
        used = np.pad(expert.used, extra, constant_values=last)
        parts = expert.rows.padded(length), used, np.pad(expert.weight, extra)
        return ExpertData(*jax.device_put((*parts, expert.size, expert.held)))

    return [padded(expert) for expert in experts]
