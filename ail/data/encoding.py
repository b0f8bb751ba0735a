"""The one route from raw steps to network inputs, for expert and policy rows alike."""

import dataclasses
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.action_range import range_of
from ail.data.actions import ActionCodec
from ail.data.batch import Batch
from ail.data.goal import Goal
from ail.data.moments import Moments
from ail.data.rows import FALLEN, STEP, Draw
from ail.settings.fields import component, from_task, setting

_MOST_STATES = 2000


class Scales(NamedTuple):
    """What encoding knows of the task: its observations' moments, its actions' codec, its goal."""

    moments: Moments
    actions: ActionCodec
    goal: Goal | None = None


@component
class Encoding:
    """Observation normalisation and the absorbing state."""

    normalisation: Literal["none", "fixed", "online"] = setting(
        "fixed",
        "Whose statistics standardise observations: the selected demonstrations' (fixed) or the "
        "policy's (online).",
        study="C55",
    )
    spread_floor: float | None = setting(
        0.0,
        "Added to each column's standard deviation. If none, fixed statistics take a floor for "
        "each column from random play, in that column's own units.",
        least=0,
        traced=True,
    )
    clip: float | None = setting(None, "Bound on a normalised observation.", above=0)
    columns: int | None = setting(
        None, "Networks see only this many leading columns; all if none.", least=1
    )
    velocities: bool = setting(True, "If off, networks see a locomotion task's positions alone.")
    absorbing: bool = setting(True, "A termination leads to an absorbing state.", study="C32")
    absorbing_distance: float = setting(
        10.0,
        "The absorbing state's indicator. Its other columns are the expert's mean, so near 0 it "
        "looks expert and the agent learns to terminate.",
        above=0,
        traced=True,
        requires={"observations.absorbing": True},
    )
    goal: bool = setting(
        False,
        "Where the demonstrations end is a goal. Networks also see how far off it is, and a reward "
        "source sees each demonstration stay there until the time limit.",
    )
    states: tuple[int, ...] = from_task(())
    """The first and the count of a tabular task's states, which networks see as one-hot."""

    @property
    def is_unitless(self) -> bool:
        """Whether the host measures the columns, as `ail.data.units` does."""
        return self.spread_floor is None and self.normalisation == "fixed"

    def on(self, env: Any) -> "Encoding":
        """Return it with `columns` cut to hide any velocities, which come after the positions.

        A task is tabular if its actions are discrete and its observation is one `Discrete`.
        """
        part, *others = env.observation_parts.values()
        numbered = not others and part.shape == () and 0 < getattr(part, "n", 0) <= _MOST_STATES
        if numbered and range_of(env.action_space).discrete:
            return dataclasses.replace(self, states=(int(part.start), int(part.n)))
        if self.velocities:
            return self
        return dataclasses.replace(self, columns=min(self.columns or env.positions, env.positions))

    def observe(self, scales: Scales, observation: jax.Array) -> jax.Array:
        """Return a real state as networks see it."""
        moments = scales.moments
        if self.is_unitless:  # a column that never changes has no scale, and says nothing
            spread = jnp.where(moments.variance > 0, jnp.sqrt(moments.variance), jnp.inf)
        else:
            spread = moments.spread(0 if self.spread_floor is None else self.spread_floor)
        features = (observation - moments.mean) / spread
        features = features[..., : self.columns]
        if self.states:
            first, count = self.states
            features = jnp.float32(observation == first + jnp.arange(count))
        if self.clip is not None:
            features = jnp.clip(features, -self.clip, self.clip)
        if scales.goal:
            misses = scales.goal.features(observation)[..., : self.columns]
            features = jnp.concatenate([features, misses], -1)
        if self.absorbing:
            features = jnp.concatenate([features, jnp.zeros_like(features[..., :1])], -1)
        return features

    def batch(self, scales: Scales, drawn: Draw, discount: float, *, from_expert: bool) -> Batch:
        """Encode drawn rows.

        With the absorbing state, a termination leads there, and the terminal observation's row
        stands for the step from the absorbing state to itself. Without it, that row has no weight.
        """
        rows, successors, weight = drawn
        is_step = rows.kind == STEP
        terminates = is_step & (successors.kind == FALLEN)
        absorbing = (rows.kind == FALLEN) & self.absorbing
        next_absorbing = absorbing | (terminates & self.absorbing)

        def state(observation: jax.Array, absorbed: jax.Array) -> jax.Array:
            features = self.observe(scales, observation)
            sink = jnp.zeros(features.shape[-1]).at[-1].set(self.absorbing_distance)
            return jnp.where(absorbed[..., None], sink, features)

        return Batch(
            observation=state(rows.observation, absorbing),
            action=jnp.where(is_step[..., None], scales.actions.encode(rows.action), 0),
            reward=rows.reward,
            next_observation=state(successors.observation, next_absorbing),
            discount=discount * (~terminates | self.absorbing),
            absorbing=absorbing,
            next_absorbing=next_absorbing,
            weight=weight * (is_step | absorbing),
            from_expert=jnp.full(weight.shape, from_expert),
            log_prob=jnp.zeros(weight.shape),
        )
