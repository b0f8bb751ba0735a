"""What runs will take: time on a core, disk, and memory on a GPU. All are rough."""

import functools
import statistics
import time
from collections.abc import Sequence
from typing import NamedTuple

from ail.config.run import Config
from ail.data.action_range import range_of
from ail.envs.maker import EnvMaker

# Fitted to SAC on one core of a 2.6 GHz Xeon, at widths from 64 to 256.
_START_SECONDS = 20
_UPDATE_SECONDS = 8e-4
_OPERATIONS_A_SECOND = 80e9

_ROW_BYTES, _CURVE_BYTES = 450, 60_000
_MOST_ON_A_GPU, _MOST_ON_A_CPU = 64, 8
_LIGHT_UPDATE = 1.5 * _UPDATE_SECONDS
_LEAST_JOBS = 128  # on CPUs, so that grouping leaves no core of a large machine idle


class Cost(NamedTuple):
    """Of one run, or of many together."""

    seconds: float
    disk: float
    """Bytes that stay."""
    memory: float
    """Bytes of replay and optimiser state, which a checkpoint also takes until its run ends."""
    update: float
    """Seconds for one update."""


def estimate(config: Config) -> Cost:
    """Return what a run will take."""
    observed, actions, step_seconds, time_limit = _measure(config.env_maker())
    learner, reward, inputs = config.learner, config.reward, config.observations.columns or observed
    policy = _weights(inputs, learner.policy_depth, learner.policy_width)
    critic = _weights(inputs + actions, learner.critic_depth, learner.critic_width)
    discriminator = _weights(inputs + actions, *reward.hidden_shape()) if reward.learns else 0

    def seconds(rows: float, passes: float) -> float:
        return _UPDATE_SECONDS + 2 * rows * passes / _OPERATIONS_A_SECOND

    # Training a network takes three passes through it, and the discriminator trains on two sides.
    sampler, (policy_passes, critic_passes) = learner.sampler, learner.passes
    rows, steps = sampler.rows_trained(config.replay), sampler.gradient_steps
    scored = 6 * config.replay.batch_size * sampler.reward_updates(reward.updates) / steps + rows
    update = steps * seconds(
        1, rows * (policy_passes * policy + critic_passes * critic) + scored * discriminator
    )
    cloning = config.pretrain.steps * seconds(config.pretrain.batch_size, 3 * policy) / 2
    evaluations = -(-config.steps // config.eval.every) if config.eval.every else 10
    last = config.eval.episodes
    interim = last if config.protocol else min(last, config.eval.interim_episodes or last)
    played = config.steps + (last + max(0, evaluations - 1) * interim) * time_limit / 2
    weights = 4 * (policy + 4 * critic + discriminator)
    memory = config.envs * config.replay_rows() * (4 * (observed + actions) + 5) + 3 * weights
    files = weights + 4 * policy + _CURVE_BYTES + _ROW_BYTES * config.steps / config.log.every
    return Cost(
        _START_SECONDS + cloning + update * config.updates_by(config.steps) + played * step_seconds,
        files + memory * config.checkpoint.keep,
        memory,
        update,
    )


def total(sample: Sequence[Config], runs: int) -> Cost:
    """Return the time and disk of `runs` like those in `sample`, and the most of the rest."""
    seconds, disk, memory, update = zip(*map(estimate, sample), strict=True)
    sums = runs * statistics.fmean(seconds), runs * statistics.fmean(disk)
    return Cost(*sums, max(memory), max(update))


def population_size(cost: Cost, runs: int, workers: int, free: int | None) -> int:
    """Return how many runs to train together, given a GPU's `free` bytes or None for a CPU.

    On a CPU, a population shares an update's fixed cost and slows its arithmetic, so it pays only
    for small networks. The workers play no part there, so that every executor gives the same
    results. On a GPU, resuming can double what a run needs, and a third share is kept in hand.
    """
    if free is None:
        light = cost.update < _LIGHT_UPDATE
        return max(1, min(_MOST_ON_A_CPU, runs // _LEAST_JOBS)) if light else 1
    return max(1, min(_MOST_ON_A_GPU, -(-runs // workers), int(free / (3 * cost.memory))))


def _weights(inputs: int, depth: int, width: int) -> int:
    return (inputs + (depth - 1) * width + 1) * width


@functools.cache
def _measure(make_env: EnvMaker) -> tuple[int, int, float, int]:
    """Return the sizes of an observation and an action, the seconds a step, and the time limit."""
    with make_env() as env:
        space, steps = range_of(env.action_space), 100
        action, start = space.clip(0), time.process_time()
        for step in range(steps):
            if not step or any(env.step(action)[2:4]):
                env.reset(seed=0)
        seconds = (time.process_time() - start) / steps
        size = sum(space.nvec) or len(action)
        return env.observation_space.shape[0], size, seconds, env.time_limit or 1000
