"""Probe environments with known answers, and float64 NumPy versions of the networks."""

from types import MappingProxyType

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from ail.data.actions import BoxCodec
from ail.data.batch import Batch
from ail.data.clock import Clock
from ail.data.encoding import Scales
from ail.data.episode import Episode
from ail.data.history import with_history
from ail.data.moments import Moments
from ail.runs.directory import RunDirectory

SHORT_RUN = {
    "steps": 1205,
    "envs": 10,
    "replay.start": 100,
    "replay.batch_size": 16,
    "replay.ratio": 16,
    "pretrain.steps": 600,
    "learner.policy_width": 16,
    "learner.critic_width": 16,
    "eval.every": 400,
    "eval.episodes": 2,
    "checkpoint.every": 300,
    "log.every": 200,
}
START = Clock(jnp.int32(0), jnp.float32(0))


def short_command(out, **changes):
    settings = {**SHORT_RUN, **changes}
    flags = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    return ["run", "--env", "hopper", "--out", str(out), *flags]


def outcome(path):
    """Return all that a run leaves and that does not depend on the clock."""
    run = RunDirectory(path)
    return {
        "weights": {name: array.tobytes() for name, array in run.read_weights().items()},
        "evaluations": [{**row, "train_seconds": None} for row in run.read_log("evaluations")],
        "metrics": run.read_log("metrics"),
    }


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Counter(gymnasium.Env):
    """Counts its steps, in one array that it reuses. Some episodes may terminate at 3."""

    time_limit, action_shape = 5, (1,)
    observation_parts = MappingProxyType({"": np.zeros(1)})
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, terminate_every=None, reward=lambda action: 1.0, bounds=(-1, 1)):
        self.action_space = gymnasium.spaces.Box(*bounds, (1,))
        self.terminate_every, self.reward = terminate_every, reward
        self.count = np.zeros(1, np.float32)
        self.episodes = self.steps = 0

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        self.episodes += 1
        return self.count, {}

    def step(self, action):
        self.count += 1
        self.steps += 1
        terminates = self.terminate_every is not None and self.episodes % self.terminate_every == 0
        terminated = terminates and self.count[0] == 3
        return self.count, self.reward(action[0]), terminated, self.count[0] == self.time_limit, {}


def make_episode(length, terminated=False, seed=0, sizes=(11, 3), dtype=np.float32):
    random = np.random.default_rng(seed)
    return Episode(
        random.normal(size=(length + 1, sizes[0])).astype(dtype),
        random.uniform(-1, 1, (length, sizes[1])).astype(dtype),
        random.uniform(1, 5, length).astype(dtype),
        terminated,
    )


def flat(episodes):
    """Return episodes as the columns of a flat archive."""
    last = np.concatenate([np.arange(len(e)) == len(e) - 1 for e in episodes])
    terminated = np.concatenate([np.full(len(e), e.terminated) for e in episodes])
    return {
        "observations": np.concatenate([e.observations[:-1] for e in episodes]),
        "actions": np.concatenate([e.actions for e in episodes]),
        "rewards": np.concatenate([e.rewards for e in episodes]),
        "next_observations": np.concatenate([e.observations[1:] for e in episodes]),
        "terminals": last & terminated,
        "timeouts": last & ~terminated,
    }


def assert_same_columns(found, wanted):
    assert set(found) == set(wanted)
    for name in wanted:
        np.testing.assert_array_equal(found[name], wanted[name], name, strict=True)


def plain_scales(observations, actions, low=-1.0, high=1.0):
    codec = BoxCodec(shape=(actions,), low=jnp.full(actions, low), high=jnp.full(actions, high))
    return Scales(Moments.empty(observations), codec)


def make_batch(seed=0, **changes):
    """Six rows: plain, into the absorbing state, that state, a bare termination, padding, plain."""
    random = np.random.default_rng(seed)
    return Batch(
        observation=random.normal(size=(6, 3)).astype(np.float32),
        action=random.uniform(-1, 1, (6, 2)).astype(np.float32),
        reward=random.normal(size=6).astype(np.float32),
        next_observation=random.normal(size=(6, 3)).astype(np.float32),
        discount=np.float32([0.9, 0.9, 0.9, 0, 0.9, 0.9]),
        absorbing=np.array([0, 0, 1, 0, 0, 0], bool),
        next_absorbing=np.array([0, 1, 1, 0, 0, 0], bool),
        weight=np.array([1, 1, 0.05, 1, 0, 1], np.float32),
        from_expert=np.array([0, 1, 1, 0, 0, 1], bool),
        log_prob=random.normal(size=6).astype(np.float32),
    )._replace(**changes)


def as_sequence(batch):
    """The same rows as one sequence, after two steps of burn-in."""
    windows = jax.tree.map(lambda column: jnp.asarray(column)[None], batch)
    return with_history(windows, jnp.ones((1, 2, 3)), jnp.ones((1, 2), bool), 1)


def scramble(params, seed=0):
    """Return weights in which no bias is zero, and which differ from any others."""
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda x: x + np.float32(random.normal(0, 0.2, x.shape)), params)


@jax.jit
def fresh_state(learner):
    batch, key = make_batch(), jax.random.key(1)
    return learner.init(key, batch, learner.policy(2).init(key, batch.observation))


def scrambled_state(learner):
    """A learner's state for `make_batch`, in which no target equals its network."""
    state = fresh_state(learner)
    for seed, (name, part) in enumerate(state._asdict().items()):
        if name in ("policy", "critic"):
            state = state._replace(**{name: part._replace(params=scramble(part.params, seed))})
        elif name.startswith("target"):
            state = state._replace(**{name: scramble(part, seed)})
    return state


def both_q(params, observation, action):
    return np.array([mlp(params[name], observation, action)[..., 0] for name in ("q1", "q2")])


def softplus(x):
    return np.logaddexp(0, x)


def mlp(params, *inputs):
    """Apply a ReLU network in float64."""
    x = np.concatenate(inputs, -1, dtype=np.float64)
    for i in range(sum(name.startswith("hidden") for name in params)):
        x = x @ np.asarray(params[f"hidden_{i}"]["kernel"]) + np.asarray(
            params[f"hidden_{i}"]["bias"]
        )
        if norm := params.get(f"norm_{i}"):
            x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
            x = x * np.asarray(norm["scale"]) + np.asarray(norm["bias"])
        x = np.maximum(x, 0)
    return x @ np.asarray(params["output"]["kernel"]) + np.asarray(params["output"]["bias"])
