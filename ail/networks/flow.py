"""A flow-matching policy (Lipman et al., 2023), whose samples a critic can choose among."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, weighted_mean
from ail.networks.critics import Critic
from ail.networks.mlp import MLP, Params
from ail.networks.policies import PolicyNetwork

_RIDGE = 1e-3
_STORED_DRAWS = 256


class Basis(NamedTuple):
    """The flow's coordinates: principal components of a chunk, less a linear guess at its start.

    The guess makes an action that is a target position relative to the present position.
    """

    guess: jax.Array
    offset: jax.Array
    components: jax.Array
    scale: jax.Array
    spread: jax.Array
    """Of each coordinate in the demonstrations. Their mean square is 1."""

    @staticmethod
    def of(shown: Batch, length: int, count: int) -> "Basis":
        """Fit `count` components to chunks of `length` actions."""
        weight = shown.action_weight[:, None] / shown.action_weight.sum()
        first = shown.action[:, : shown.action.shape[1] // length]
        seen, taken = ((weight * part).sum(0) for part in (shown.observation, first))
        centred = shown.observation - seen
        gram = (weight * centred).T @ centred + _RIDGE * jnp.eye(len(seen))
        guess = jnp.linalg.solve(gram, (weight * centred).T @ (first - taken))
        guess, offset = jnp.tile(guess, length), jnp.tile(taken - seen @ guess, length)
        rest = shown.action - shown.observation @ guess - offset
        variances, components = jnp.linalg.eigh((weight * rest).T @ rest)
        variances = jnp.maximum(variances[-count:], 1e-12)
        scale = jnp.sqrt(variances.mean())
        return Basis(guess, offset, components[:, -count:], scale, jnp.sqrt(variances) / scale)

    def encode(self, observation: jax.Array, chunk: jax.Array) -> jax.Array:
        """Return a chunk's coordinates."""
        return (chunk - observation @ self.guess - self.offset) @ self.components / self.scale

    def decode(self, observation: jax.Array, point: jax.Array) -> jax.Array:
        """Return the chunk at those coordinates."""
        chunk = self.scale * point @ self.components.T + observation @ self.guess + self.offset
        return jnp.clip(chunk, -1, 1)


@dataclasses.dataclass(frozen=True)
class FlowPolicy(PolicyNetwork):
    """Draws `candidates` from the flow, and takes the one with the highest advantage.

    Beside those two networks and the `basis`, its weights hold the `clone` that steering began
    from, whether to `fall_back` on that, the `noise` to explore with, a `dither` that drowns small
    advantages, and `draws` that stand for random numbers when it is given no key. Its state counts
    the draws that it has used.
    """

    brief_state: ClassVar[bool] = True

    size: int
    """How many coordinates the flow has."""
    depth: int
    width: int
    critic_depth: int
    critic_width: int
    activation: str
    euler_steps: int
    candidates: int

    def fitted(self, key: jax.Array, shown: Batch, length: int) -> Params:
        """Return fresh weights, with a basis for the demonstrations' chunks of `length`."""
        keys, seen, point = (
            jax.random.split(key, 3),
            shown.observation[:1],
            jnp.ones((1, self.size)),
        )
        flow = self._flow.init(keys[0], _inputs(seen, point, point[:, :1]))["params"]
        return {
            "flow": flow,
            "advantage": self.advantage.init(keys[1], seen, point),
            "basis": Basis.of(shown, length, self.size)._asdict(),
            "clone": flow,
            "fall_back": jnp.zeros(()),
            "dither": jnp.zeros(()),
            "noise": jnp.zeros(()),
            "draws": jax.random.normal(keys[2], (_STORED_DRAWS, self.size)),
        }

    @property
    def advantage(self) -> Critic:
        """Of a chunk's coordinates, in standard deviations. It starts at 0 everywhere."""
        return Critic(self.critic_depth, self.critic_width, self.activation, True, output_scale=0)

    def loss(
        self, flow: Params, seen: jax.Array, point: jax.Array, weight: jax.Array, key: jax.Array
    ) -> jax.Array:
        """Return (v(s, x, t) − (A − e))² at x = (1 − t) e + t A, for noise e and t in 0 to 1."""
        noise_key, time_key = jax.random.split(key)
        noise = jax.random.normal(noise_key, point.shape)
        time = jax.random.uniform(time_key, (len(point), 1))
        velocity = self._velocity(flow, seen, (1 - time) * noise + time * point, time)
        return weighted_mean(((velocity - (point - noise)) ** 2).mean(-1), weight)

    def initial_state(self, observation: jax.Array) -> jax.Array:
        """Return that no draw has been used."""
        return jnp.zeros(observation.shape[:-1], jnp.int32)

    def select_action(
        self, params: Params, state: jax.Array, observation: jax.Array, key: jax.Array | None
    ) -> tuple[jax.Array, Any]:
        """Return the best candidate. With a key, the later ones have more and more noise added."""
        basis, flow, rows = Basis(**params["basis"]), params["flow"], len(observation)
        shape = rows, self.candidates, self.size
        seen = jnp.broadcast_to(observation[:, None], (*shape[:2], observation.shape[-1]))
        if key is None:
            steered = params["fall_back"] == 0
            flow = jax.tree.map(lambda *two: jnp.where(steered, *two), flow, params["clone"])
            draws = (state[:, None] + jnp.arange(self.candidates)) % _STORED_DRAWS
            stored = jnp.asarray(params["draws"])
            points, luck = self._transport(flow, seen, stored[draws]), stored[::-1, 0][draws]
        else:
            keys = jax.random.split(key, 3)
            points = self._transport(flow, seen, jax.random.normal(keys[0], shape))
            noise = params["noise"] * jnp.linspace(0, 2, self.candidates)[:, None] * basis.spread
            points += noise * jax.random.normal(keys[1], shape)
            steered, luck = True, jax.random.normal(keys[2], shape[:2])
        worth = self.advantage(params["advantage"], seen, points)[..., 0]
        worth = steered * (worth + params["dither"] * luck)
        best = jnp.take_along_axis(points, worth.argmax(1)[:, None, None], 1)[:, 0]
        return basis.decode(observation, best), (state + self.candidates) % _STORED_DRAWS

    @property
    def _flow(self) -> MLP:
        return MLP(self.depth, self.width, self.size, self.activation)

    def _velocity(self, flow: Params, seen: jax.Array, x: jax.Array, time: jax.Array) -> jax.Array:
        return jnp.asarray(self._flow.apply({"params": flow}, _inputs(seen, x, time)))

    def _transport(self, flow: Params, seen: jax.Array, x: jax.Array) -> jax.Array:
        for step in range(self.euler_steps):
            time = jnp.full((*x.shape[:-1], 1), step / self.euler_steps)
            x += self._velocity(flow, seen, x, time) / self.euler_steps
        return x


def _inputs(seen: jax.Array, x: jax.Array, time: jax.Array) -> jax.Array:
    return jnp.concatenate([seen, x, time, jnp.sin(6 * time), jnp.cos(6 * time)], -1)
