"""The least memory that a run's settings call for, so that no run that fits is refused."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from ail.agent.keys import keys_at
from ail.agent.step import Agent
from ail.config.run import Config
from ail.data.actions import codec_of
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.data.goal import goal_of
from ail.data.units import Selection
from ail.envs.protocol import Environment
from ail.errors import InputError
from ail.machine.memory import Limit, check_fit
from ail.settings.tree import own_components, walk
from ail.training.trainer import Units, agent_of

_MOST = {"envs": 65_536, "depth": 1000}  # narrow layers would fit, but each is compiled on its own
_LONGEST_AXIS = 2**31 - 1
_SET_NO_SHAPE = ("seed", "capacity", "every", "start", "pretrain.steps")
_FLOAT, _SIMULATOR_BYTES, _EPISODE_BYTES, _KEY_BYTES = 4, 2000, 100, 24


def check_memory(
    config: Config,
    env: Environment,
    chosen: Selection,
    within: Sequence[Limit],
    on_device: Sequence[Limit] = (),
) -> None:
    """Refuse a run that passes a limit. With nothing `chosen`, made-up rows stand in."""
    sizes = _sizes(config)
    for key, (value, _) in sizes.items():
        most = next((most for end, most in _MOST.items() if key.endswith(end)), _LONGEST_AXIS)
        if value > most:
            raise InputError(f"{key} must be at most {most:,}, not {value:.10g}.")
    growth = {key: value / (default or 1) for key, (value, default) in sizes.items()}
    raised = sorted((key for key in growth if growth[key] > 1), key=lambda key: -growth[key])
    advice = ", ".join([*raised[:2], "replay.capacity or reward.replay_capacity"])
    try:
        needs = _on_the_device(config, env, chosen)
    except OverflowError:
        raise InputError(f"this needs an array of over 2^31 rows. Lower {advice}.") from None
    # The locomotion tasks share one model and a few arenas. Other MuJoCo simulators share nothing.
    simulator: Any = None if env.body else env.unwrapped
    model = getattr(getattr(simulator, "model", None), "nbuffer", 0)
    arena = getattr(getattr(simulator, "data", None), "narena", 0)
    rows = config.replay.batch_size * config.learner.window * config.chunk
    needs["a batch's windows"] = _FLOAT * rows * env.observation_space.shape[0]
    check_fit(needs, 0, on_device, advice)
    needs |= {
        "the simulators": config.envs * (_SIMULATOR_BYTES + model),
        "evaluation": config.eval.episodes * _EPISODE_BYTES,
    }
    check_fit(needs, config.envs * arena, within, advice)


def largest(configs: Sequence[Config]) -> list[Config]:
    """Return each method's settings with the greatest sizes, since tracing them all is slow."""
    ranked = sorted(
        configs, key=lambda c: math.prod(max(1, size) for size, _ in _sizes(c).values())
    )
    return list({config.method: config for config in ranked}.values())


def _sizes(config: Config) -> dict[str, tuple[int, Any]]:
    """Return the value and the default of each setting that may set a shape."""
    return {
        key: (value, field.default if type(field.default) is int else None)
        for key, field, value in walk(config)
        if type(value) is int and not key.endswith(_SET_NO_SHAPE)
    }


def _on_the_device(config: Config, env: Environment, chosen: Selection) -> dict[str, int]:
    """The host holds these too, since a checkpoint is a copy of them."""
    units, made_up = Units(codec_of(env)), np.zeros((1001, *env.observation_space.shape))
    chosen = chosen or [(Episode(made_up, None), range(1000))]
    units = units._replace(goal=goal_of(chosen[:1]) if config.observations.goal else None)
    agent = agent_of(config, ExpertData.of(chosen, units.actions.task_size), units, env)

    def arrays(agent: Agent) -> dict[str, Any]:
        # Tracing an update too shows any clash among the user's components before a run starts.
        state = agent.init() if own_components(config) else agent.untallied()
        keys = keys_at(agent.seed, 0)
        cloned = agent.pretraining.batch_size if agent.pretraining.steps else 0
        return {
            "replay": state.replay,
            "the learner": (state.learner, state.cloning),
            "the reward": (state.reward, state.inverse_model),
            "a batch": agent.learner_batch(state, keys)[0],
            "behaviour cloning": jax.numpy.zeros((cloned, *env.observation_space.shape)),
        }

    parts = {name: jax.tree.leaves(part) for name, part in jax.eval_shape(arrays, agent).items()}
    sizes = {name: sum(x.size * x.dtype.itemsize for x in part) for name, part in parts.items()}
    return sizes | {"the reward's updates": _KEY_BYTES * agent.reward.updates * agent.reward.learns}
