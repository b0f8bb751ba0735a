"""Drive agents: the host steps the environments, and one compiled call does all the rest."""

import contextlib
import dataclasses
import functools
import itertools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.agent.arrays import from_named, to_named
from ail.agent.device import find_device
from ail.agent.keys import Purpose, reset_seeds
from ail.agent.population import Population
from ail.agent.step import Agent, Due, State
from ail.agent.tally import Tally
from ail.benchmark.score import ScoreScale
from ail.config.run import Config
from ail.data.actions import ActionCodec, codec_of
from ail.data.expert import ExpertData, same_shape
from ail.data.goal import Goal
from ail.data.moments import Moments
from ail.data.step import Step
from ail.data.units import Origin
from ail.envs.batch import EnvBatch
from ail.envs.protocol import Environment
from ail.errors import Divergence, InputError
from ail.kernels import Backend, choose
from ail.runs.archive import Archive
from ail.saved.policy import Policy
from ail.settings.tree import own_components
from ail.training.evaluation import finite

_PRETRAIN_CHUNK = 500  # steps a call, so that progress shows and a signal is answered


class Position(NamedTuple):
    """How far a run has come."""

    pretrained: int = 0
    step: int = 0


class Units(NamedTuple):
    """What the host has measured of a run's columns."""

    actions: ActionCodec
    moments: Moments | None = None
    origin: Origin = Origin()
    goal: Goal | None = None


class Trainer:
    """One run in memory, or several that differ only in their seeds and traced settings."""

    def __init__(
        self,
        configs: Sequence[Config],
        make_env: Callable[[], Any],
        experts: Sequence[ExpertData] = (),
        units: Sequence[Units] = (),
    ) -> None:
        """`experts` are measured from the origins in `units`."""
        self.config = configs[0]
        self.pretrained = self.step = 0
        self._updates_by = functools.lru_cache(4)(self.config.updates_by)
        lag, on_cpu = self.config.policy_lag, find_device(self.config.device).platform == "cpu"
        self.policy_lag = int(not on_cpu) if lag == "auto" else lag
        padded = same_shape(experts) if experts else [None] * len(configs)
        with contextlib.closing(make_env()) as env:
            units = units or [Units(codec_of(env))] * len(configs)
            agents = [agent_of(*run, env) for run in zip(configs, padded, units, strict=True)]
            self.parts = {name: part.shape for name, part in env.observation_parts.items()}
        self.origins = [each.origin for each in units]
        # With a row for each environment. Most tasks have no far column, and skip the subtraction.
        self._origin = None
        if any(map(np.any, itertools.chain(*self.origins))):
            parts = zip(*self.origins, strict=True)
            self._origin = Origin(*(np.repeat(part, self.config.envs, 0) for part in parts))
        self.population = Population(agents)
        envs = self.config.envs
        seeds = [reset_seeds(c.seed, Purpose.TRAINING_RESETS, 0, envs) for c in configs]
        self.envs = EnvBatch(make_env, list(itertools.chain(*seeds)), self.policy_lag * on_cpu)
        """Those of all the members, so that one call steps them."""
        self.actions = np.zeros((len(configs), envs, agents[0].actions.task_size), np.float32)
        self.taking_part = np.ones(len(configs), bool)
        self.members = [
            Member(self, number, config, agents[number]) for number, config in enumerate(configs)
        ]

    @property
    def position(self) -> Position:
        """Where the members that are training stand."""
        return Position(self.pretrained, self.step)

    @property
    def pretraining(self) -> bool:
        """Whether pretraining steps remain."""
        return self.pretrained < self.config.pretrain.steps

    @property
    def ended(self) -> bool:
        """Whether nothing is left to do."""
        return not self.pretraining and self.step >= self.config.steps

    @property
    def training(self) -> np.ndarray:
        """Which members take part, with actions that a simulator can be given."""
        return self.taking_part & np.isfinite(self.actions).all((1, 2))

    @property
    def troubled(self) -> bool:
        """Whether some member's `check` is known to fail. It never waits for the device."""
        spoilt = self.envs.spoilt.reshape(len(self.members), -1).any(axis=1)
        return bool((self.taking_part & (self.population.broken | spoilt | ~self.training)).any())

    def pretrain(self) -> None:
        """Make the next few updates of pretraining, and stop where an evaluation is due."""
        settings = self.config.pretrain
        periods = _PRETRAIN_CHUNK, settings.eval_every or settings.steps
        last = min(settings.steps, *((self.pretrained // every + 1) * every for every in periods))
        self.population.pretrain(self.pretrained, last)
        self.pretrained = last

    def advance(self) -> None:
        """Take a step in each environment, and make the updates that this brings due."""
        config, population = self.config, self.population
        if not self.step:
            self.actions[:] = population.first_actions(self._observations())
        count = min(config.envs, config.steps - self.step)
        taken = self.training[:, None] & (np.arange(config.envs) < count)
        step = self._step(self.actions.reshape(taken.size, -1), taken.ravel())
        before, self.step = self.step, self.step + count
        due = Due(self.step, *map(self._updates_by, (before, self.step, config.span)))
        self.actions[:] = population.advance(step, self._observations(), due, self.policy_lag)

    def _observations(self) -> np.ndarray:
        observations = self.envs.observations
        return observations - self._origin.observation if self._origin else observations

    def _step(self, actions: np.ndarray, taken: np.ndarray) -> Step:
        if not self._origin:
            return self.envs.step(actions, taken)
        step, origin = (
            self.envs.step(actions + self._origin.action, taken),
            self._origin.observation,
        )
        seen, later = step.observation - origin, step.next_observation - origin
        return step._replace(observation=seen, action=actions, next_observation=later)


class Member:
    """One of a trainer's runs. Its methods raise `Divergence` on non-finite numbers."""

    def __init__(self, trainer: Trainer, number: int, config: Config, agent: Agent) -> None:
        self._trainer, self._population, self._number = trainer, trainer.population, number
        self.config, self.agent = config, agent
        self.envs = trainer.envs.part(slice(number * config.envs, (number + 1) * config.envs))
        self.actions = trainer.actions[number]
        """A view of what its environments are to do next."""

    @property
    def training(self) -> bool:
        """If not, its environments stand still and its state means nothing."""
        return bool(self._trainer.training[self._number])

    @training.setter
    def training(self, takes_part: bool) -> None:
        self._trainer.taking_part[self._number] = takes_part

    def check(self) -> None:
        """Raise `Divergence` if its latest steps, updates or actions were not finite."""
        self.envs.check()
        if name := self._population.first_non_finite(self._number):
            raise Divergence(f"{name} was the first value that was not finite")
        finite(self.actions, "action")

    @property
    def state(self) -> State:
        """All that it has on the device."""
        return self._population.read(self._number, lambda state: state)

    def pop_metrics(self) -> dict[str, float]:
        """Return the metrics gathered since the last call: pretraining's, until the first step."""
        field = "tally" if self._trainer.step else "pretraining_tally"
        if not (tally := self._population.read(self._number, operator.attrgetter(field))):
            return {}
        metrics: dict[str, float] = tally.read()
        self.write(**{field: Tally.empty(tally.totals)})
        return metrics

    def weights(self) -> dict[str, np.ndarray]:
        """Return every network's arrays by name."""
        named = to_named(self._population.weights(self._number))
        return {name: finite(array, name) for name, array in named.items()}

    def policy(self, scale: ScoreScale) -> Policy:
        """Return a copy of the policy as it is now."""
        parts = self._population.read(self._number, lambda s: (s.learner.policy.params, s.scales))
        params, scales = jax.tree.map(jax.numpy.copy, parts)
        trainer, agent = self._trainer, self.agent
        task = trainer.origins[self._number], self.config.env_maker(), trainer.parts
        return Policy(agent.policy, params, agent.encoding, scales, *task, trainer.step, scale)

    def spare_rows(self) -> int:
        """Return how many more rows its fullest ring can take before one is overwritten."""
        cursor = self._population.read(self._number, lambda state: state.replay.cursor)
        return self.agent.replay_shape[1] - 1 - int(np.max(np.asarray(cursor)))

    def snapshot(self) -> Archive:
        """Return all that the rest of the run depends on."""
        header = {**self._trainer.position._asdict(), "envs": self.envs.snapshot()}
        state = jax.device_get(self.state)
        state = state._replace(replay=state.replay.trimmed())
        return Archive(header, to_named({"state": state, "actions": self.actions.copy()}))

    def restore(self, snapshot: Archive) -> None:
        """Return to a `snapshot`, and have the trainer move to where that was taken."""
        header, arrays = snapshot
        self._trainer.pretrained, self._trainer.step = position_of(snapshot)
        cut = self.envs.restore(header["envs"])
        self.actions[:], self.training = arrays["actions"], True
        state = from_named({"state": self.state}, arrays)["state"]
        state = state._replace(replay=state.replay.padded(self.agent.replay_shape[1]))
        self.write(**self.agent.cut(state, cut)._asdict())

    def write(self, **fields: Any) -> None:
        """Replace fields of its state."""
        self._population.write(self._number, **fields)


def position_of(snapshot: Archive) -> Position:
    """Return where a snapshot was taken."""
    return Position(*(snapshot.header[name] for name in Position._fields))


def backend_of(config: Config) -> Backend:
    """Return what is to do a run's arithmetic on its device."""
    device = find_device(config.device)
    capability = getattr(device, "compute_capability", "")  # AMD's is a name
    if config.precision == "bfloat16" and re.fullmatch(r"[0-7]\.\d", capability):
        raise InputError(
            f"precision=bfloat16 needs a compute capability of 8.0, and this {device.device_kind} "
            f"has {capability}. Set precision=float32."
        )
    backend = choose(config.kernels, config.precision, device.platform)
    # A plug-in gets JAX's own keys, since a few of JAX's functions take no others.
    return backend._replace(native_keys=not own_components(config))


def agent_of(config: Config, expert: ExpertData | None, units: Units, env: Environment) -> Agent:
    """Return the device's side of a run."""
    learner, inverse_model = config.learner, config.inverse_model
    if nvec := units.actions.nvec:
        learner = dataclasses.replace(learner, nvec=nvec)
        inverse_model = dataclasses.replace(inverse_model, nvec=nvec)
    return Agent(
        learner=learner,
        reward=config.reward,
        encoding=config.observations.on(env),
        expert=expert,
        seed=np.uint32(config.seed),
        actions=units.actions,
        moments=units.moments,
        goal=units.goal,
        chunk=config.chunk,
        replay=config.replay,
        pretraining=config.pretrain,
        replay_shape=(config.envs, config.replay_rows(), env.observation_space.shape[0]),
        time_limit=env.time_limit or 1,  # which is open only while its memory is being sized
        backend=backend_of(config),
        inverse_model=inverse_model,
    )
