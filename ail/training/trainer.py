"""Drive an agent: the host steps the environments, and one compiled call does all the rest.

This is the one place that compiles training.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ail.data.expert import ExpertData
from ail.envs.batch import EnvBatch
from ail.runs.archive import Archive
from ail.training.agent import Agent, Due, State
from ail.training.arrays import from_named, to_named
from ail.training.config import Config
from ail.training.evaluation import finite
from ail.training.keys import Purpose, reset_seeds
from ail.training.policy import Policy
from ail.training.score import ScoreScale
from ail.training.tally import Tally

_PRETRAIN_CHUNK = 500  # steps a call, so that progress shows and a signal is answered

# On a CPU, reusing buffers keeps an update in the cache, and XLA uses AVX-512 only when asked.
_CPU_TUNING = {
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_prefer_vector_width": 512,
}

_init = jax.jit(Agent.init)
_act = jax.jit(Agent.act)
_pretrain = jax.jit(Agent.pretrain, donate_argnums=1)
_advance = jax.jit(Agent.advance, donate_argnums=1, compiler_options=_CPU_TUNING)
_weights = jax.jit(Agent.weights)


class Trainer:
    """A run in memory. Its methods raise `FloatingPointError` once numbers go non-finite."""

    def __init__(
        self, config: Config, make_env: Callable[[], Any], expert: ExpertData | None
    ) -> None:
        self.config = config
        self.step = 0
        self.pretrained = 0
        seeds = reset_seeds(config.seed, Purpose.TRAINING_RESETS, 0, config.envs)
        self._envs = EnvBatch(make_env, seeds)
        self._actions: np.ndarray | None = None
        env = make_env()
        agent = Agent(
            learner=config.learner,
            reward=config.reward,
            encoding=config.observations,
            expert=expert,
            seed=np.uint32(config.seed),
            action_low=env.action_space.low,
            action_high=env.action_space.high,
            replay=config.replay,
            pretraining=config.pretrain,
            replay_shape=(config.envs, config.replay_rows(), self._envs.observations.shape[1]),
            time_limit=env.time_limit,
        )
        self.agent: Agent = jax.device_put(agent)
        self.state: State = _init(self.agent)

    @property
    def pretraining(self) -> bool:
        """Whether cloning steps remain."""
        return self.pretrained < self.config.pretrain.steps

    def pretrain(self) -> None:
        """Run the next few cloning steps."""
        last = min(self.pretrained + _PRETRAIN_CHUNK, self.config.pretrain.steps)
        self.state = jax.block_until_ready(_pretrain(self.agent, self.state, self.pretrained, last))
        self.pretrained = last

    def advance(self) -> None:
        """Take a step in each environment, and make the updates that this brings due."""
        config, envs = self.config, self._envs
        if self._actions is None:
            self._actions = finite(_act(self.agent, self.state, envs.observations, 0), "action")
        count = min(config.envs, config.steps - self.step)
        step = envs.step(self._actions, count)
        before, self.step = self.step, self.step + count
        due = Due(self.step, *map(config.updates_by, (before, self.step, config.span)))
        self.state, actions = _advance(self.agent, self.state, step, envs.observations, due)
        self._actions = finite(actions, "action")

    def pop_metrics(self) -> dict[str, float | None]:
        """Return the metrics gathered since the last call."""
        metrics = self.state.tally.read()
        self.state = self.state._replace(tally=Tally.empty(self.state.tally.totals))
        for name, value in metrics.items():
            finite(value, name)
        lengths = self._envs.pop_episode_lengths()
        return {**metrics, "episode_length": float(np.mean(lengths)) if lengths else None}

    def weights(self) -> dict[str, np.ndarray]:
        """Return every network's arrays by name."""
        named = to_named(_weights(self.agent, self.state))
        return {name: finite(array, name) for name, array in named.items()}

    def policy(self, scale: ScoreScale) -> Policy:
        """Return a copy of the policy as it is now."""
        config, state = self.config, self.state
        params, scales = jax.tree.map(jax.numpy.copy, (state.learner.policy.params, state.scales))
        network = config.learner.policy(len(scales.action_low))
        return Policy(network, params, config.observations, scales, config.env, self.step, scale)

    def snapshot(self) -> Archive:
        """Return all that the rest of the run depends on."""
        header = {"step": self.step, "pretrained": self.pretrained, "envs": self._envs.snapshot()}
        state = jax.device_get(self.state)
        state = state._replace(replay=state.replay.trimmed())
        return Archive(header, to_named({"state": state, "actions": self._actions}))

    def restore(self, snapshot: Archive) -> None:
        """Return to a `snapshot`."""
        header, arrays = snapshot
        self.step, self.pretrained = header["step"], header["pretrained"]
        self._envs.restore(header["envs"])
        self._actions = arrays.get("actions")
        state = from_named({"state": self.state}, arrays)["state"]
        state = state._replace(replay=state.replay.padded(self.agent.replay_shape[1]))
        del self.state  # replay may fill the device
        self.state = jax.device_put(state)
