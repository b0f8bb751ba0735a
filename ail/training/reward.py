"""A reward that learns from the user's own transitions, for another library's learner."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np

from ail.agent.keys import Purpose, keys_at
from ail.agent.step import Agent
from ail.config.run import Config
from ail.config.tables import REWARDS
from ail.data.batch import Metrics
from ail.data.clock import Clock
from ail.data.rows import FALLEN, Draw
from ail.envs.maker import EnvLike
from ail.errors import InputError
from ail.kernels import XLA
from ail.saved.policy import Policy
from ail.saved.reward import Reward
from ail.saved.trained import Trained
from ail.settings.keywords import Keywords
from ail.settings.tree import name_of
from ail.training.evaluation import finite
from ail.training.launch import PathLike, configure
from ail.training.setup import Setup
from ail.training.trainer import agent_of


class TrainableReward(Reward):
    """Call it for rewards, as one from `load_reward`, and train it with `update`."""

    def __init__(self, setup: Setup) -> None:
        config = setup.config
        with contextlib.closing(setup.make_env()) as env:
            agent = agent_of(config, setup.expert(), setup.units, env)
            parts = {name: part.shape for name, part in env.observation_parts.items()}
        shape = 1, 2, agent.replay_shape[2]  # the user keeps the transitions
        self._agent = agent = dataclasses.replace(agent, replay_shape=shape, backend=XLA)
        start = jax.jit(Agent.untallied)(agent)
        task = setup.units.origin, config.env_maker(), parts, 0, setup.score_scale
        # This policy never acts. It knows how raw observations and actions are laid out.
        policy = Policy(agent.policy, None, agent.encoding, start.scales, *task)
        super().__init__(Trained(config, {}, policy))
        self._source, self._state, self._updates = config.reward, start.reward, 0

    def update(
        self,
        observation: Any,
        action: Any,
        next_observation: Any,
        terminated: Any = False,
        *,
        updates: int = 1,
        progress: float = 0,
    ) -> dict[str, float]:
        """Train on the agent's raw transitions, and return the mean of each metric.

        Each update draws `replay.batch_size` rows from these, and as many from the demonstrations.
        `progress` is the share of your training that is done, which `reward.decay` goes by.
        """
        if not (isinstance(updates, int | np.integer) and updates > 0 and 0 <= progress <= 1):
            raise InputError(
                f"updates must be a whole number above 0, and progress from 0 to 1, not {updates} "
                f"and {progress}."
            )
        given, _ = self._transitions(observation, action, next_observation, terminated)
        if not (len(given.weight) and all(np.isfinite(x).all() for x in jax.tree.leaves(given))):
            raise InputError("the transitions are empty or not finite. Give others.")
        config, state, found = self.trained.config, self._state, []
        for number in range(self._updates, self._updates + updates):
            drawn = _sample(given, np.random.default_rng([config.seed, number]), config)
            clock = Clock(cast(Any, np.int32(number)), cast(Any, np.float32(progress)))
            state, metrics = self._update(state, drawn, clock)
            found.append(metrics)
        named = {name: finite([each[name] for each in found], name) for name in found[0]}
        self._state, self._updates = state, self._updates + updates
        return {name: float(values.mean()) for name, values in named.items()}

    @functools.cached_property
    def _update(self) -> Any:
        agent, (config, _, policy) = self._agent, self.trained

        def update(state: Any, drawn: Draw, clock: Clock) -> tuple[Any, Metrics]:
            assert agent.expert is not None
            keys = keys_at(jnp.asarray(agent.seed), clock.update)
            key = keys[Purpose.REWARD_EXPERT_ROWS]
            shown = agent.expert.sample(key, len(drawn.weight), held=True)
            discount = config.learner.discount
            expert = policy.encoding.batch(policy.scales, shown, discount, from_expert=True)
            return self._source.update(
                state, expert, self._batch(drawn), keys[Purpose.REWARD], clock
            )

        return jax.jit(update)


def make_reward(
    env: EnvLike,
    preset: PathLike = "fast",
    *,
    demos: Any = None,
    seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TrainableReward:
    """Return the untrained reward of the run that `ail.run` would make. Nothing is written."""
    keywords = Keywords.of(env_kwargs or {}, "env_kwargs").dump()
    flags = {"demos.source": demos, "seed": seed, "env_kwargs": keywords}
    prepare, config, _ = configure(env, preset, flags, settings or {})
    _check((setup := prepare(config)).config)
    return TrainableReward(setup)


def _check(config: Config) -> None:
    """Refuse a reward that needs more than transitions in any order."""
    source, other = config.reward, "Use a preset with a discriminator, such as fast"
    refusals = (
        (config.named_runs(), "starts from another run", "Drop that, or use ail.load_reward"),
        (source.needs_policy, "is made from ail's own policy", other),
        (source.collects, "follows each episode step by step", other),
        (source.needs_task_reward or not source.learns, "learns nothing from the agent", other),
        (source.logit_shift, "needs the policy's ln π(a | s)", "Set reward.logit_shift=off"),
        (
            config.inverse_model.enabled and source.needs_actions,
            "needs actions that the demonstrations lack",
            "Set reward.inputs=ss",
        ),
        (
            config.observations.normalisation == "online",
            "is normalised by ail's own replay",
            "Set observations.normalisation=fixed",
        ),
    )
    for applies, reason, remedy in refusals:
        if applies:
            raise InputError(
                f"reward={name_of(source, REWARDS)} cannot be trained on your transitions here, "
                f"since it {reason}. {remedy}."
            )


def _sample(given: Draw, generator: np.random.Generator, config: Config) -> Draw:
    """Draw as replay does, where each termination is followed by a row for the absorbing state."""
    count = len(given.weight)
    falls = np.flatnonzero((given.successors.kind == FALLEN) & config.observations.absorbing)
    picks = generator.integers(count + len(falls), size=config.replay.batch_size)
    absorbing = picks >= count
    picks[absorbing] = falls[picks[absorbing] - count]
    drawn = jax.tree.map(lambda column: column[picks], given)
    drawn.rows.kind[absorbing] = FALLEN
    return drawn
