"""The memory that a run's settings call for, part by part.

Each part is a lower bound, so that no run that fits is refused.
"""

from collections.abc import Callable
from typing import Any

from ail.config.run import Config
from ail.envs.protocol import Environment
from ail.errors import InputError
from ail.memory import Need
from ail.networks.critics import TwinCritic

Part = Callable[[Config, Environment], Need]

_MOST_ENVS = 65_536
_MOST_LAYERS = 1000  # narrow ones would fit in memory, but each is traced and compiled on its own
_FLOAT = 4
_COPIES = 4  # of a weight that is trained: itself, its gradient and Adam's two moments
_SIMULATOR_BYTES, _EPISODE_BYTES = 2000, 100


def _simulators(config: Config, env: Environment) -> Need:
    if config.envs > _MOST_ENVS:
        raise InputError(f"envs must be at most {_MOST_ENVS:,}, not {config.envs:,}.")
    # The locomotion tasks share one model and a few arenas. Other MuJoCo simulators share nothing.
    simulator: Any = None if env.body else env.unwrapped
    model = getattr(getattr(simulator, "model", None), "nbuffer", 0)
    arena = getattr(getattr(simulator, "data", None), "narena", 0)
    size = config.envs * (_SIMULATOR_BYTES + model)
    return Need(size, "the simulators", "envs", reserved=config.envs * arena)


def _evaluation(config: Config, env: Environment) -> Need:
    return Need(config.eval.episodes * _EPISODE_BYTES, "evaluation", "eval.episodes")


def _replay(config: Config, env: Environment) -> Need:
    rows = config.envs * config.replay_rows()
    keys = (
        "replay.capacity" if config.learner.sampler.replays else "replay.batch_size, learner.unroll"
    )
    keys += ", reward.replay_capacity" if config.reward.replay_capacity else ""
    return Need(rows * (_FLOAT * (_columns(env) + 1) + 1), "replay", f"{keys} or steps")


def _batches(config: Config, env: Environment) -> Need:
    learner = config.learner
    rows, keys = config.replay.batch_size * learner.window, "replay.batch_size or learner.n_step"
    if learner.sampler.remembers:
        sampler: Any = learner.sampler
        steps = sampler.burn_in + sampler.length + sampler.window - 1
        rows = -(-config.replay.batch_size // sampler.length) * steps
        keys = f"learner.sequence, learner.burn_in, {keys}"
    return Need(rows * _FLOAT * _columns(env), "a batch", keys)


def _cloning(config: Config, env: Environment) -> Need:
    rows = config.pretrain.batch_size if config.pretrain.steps else 0
    size = rows * _FLOAT * (_columns(env) + config.learner.policy_width)
    return Need(size, "behaviour cloning", "pretrain.batch_size or learner.policy_width")


def _policy(config: Config, env: Environment) -> Need:
    learner = config.learner
    return _network(
        "the policy", "learner.policy_", learner.policy_depth, learner.policy_width, config
    )


def _critics(config: Config, env: Environment) -> Need:
    learner = config.learner
    shape, copies = (learner.critic_depth, learner.critic_width), _COPIES + learner.sampler.replays
    one = _network("the critics", "learner.critic_", *shape, config, copies)  # and its target
    return one._replace(
        size=one.size * (1 + isinstance(getattr(learner, "critic", None), TwinCritic))
    )


def _atoms(config: Config, env: Environment) -> Need:
    atoms = getattr(config.learner, "atoms", 0)
    size = atoms and atoms * (_COPIES * config.learner.critic_width + 2 * config.replay.batch_size)
    return Need(_FLOAT * size, "the critic's atoms", "learner.atoms")


def _cells(config: Config, env: Environment) -> Need:
    # The policy and the critics have one each, of three gates or more.
    weights = 2 * 3 * getattr(config.learner, "cell_size", 0) ** 2
    return Need(_FLOAT * _COPIES * weights, "the recurrent cells", "learner.cell_size")


def _discriminator(config: Config, env: Environment) -> Need:
    shape = config.reward.hidden_shape() if config.reward.learns else (1, 0)
    return _network("the discriminator", "reward.", *shape, config)


def _inverse_model(config: Config, env: Environment) -> Need:
    model = config.inverse_model
    size = _FLOAT * _COPIES * model.width**2 if model.enabled else 0
    return Need(size, "the inverse model", "inverse_model.width")


def _reward_updates(config: Config, env: Environment) -> Need:
    # Each has three random keys, made beforehand.
    count = config.reward.updates if config.reward.learns and config.learner.sampler.replays else 0
    return Need(3 * 8 * count, "the reward's updates", "reward.updates")


def _network(
    what: str, prefix: str, depth: int, width: int, config: Config, copies: int = _COPIES
) -> Need:
    """Count the weights between hidden layers, and a batch's activations."""
    if depth > _MOST_LAYERS:
        raise InputError(f"{prefix}depth must be at most {_MOST_LAYERS:,}, not {depth:,}.")
    numbers = copies * (depth - 1) * width**2 + config.replay.batch_size * depth * width
    return Need(_FLOAT * numbers, what, f"{prefix}width, {prefix}depth or replay.batch_size")


def _columns(env: Environment) -> int:
    return int(env.observation_space.shape[0] + env.action_space.shape[0])


GROUPS: tuple[tuple[Part, ...], ...] = (
    (_simulators, _evaluation, _discriminator),
    (_policy, _cloning),
    (_critics, _inverse_model),
    (_atoms, _cells, _batches, _reward_updates),
    (_replay,),
)
"""Each reads few settings, so that a sweep need repeat it only for each combination of those."""
PARTS = tuple(part for group in GROUPS for part in group)
"""The host holds them all, since a checkpoint is a copy of what is on the device."""
ON_DEVICE = tuple(part for part in PARTS if part not in (_simulators, _evaluation))
