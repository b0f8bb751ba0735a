"""What every learner has and what the training step asks of it."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import jax

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.networks.categorical import Categorical
from ail.networks.mlp import ACTIVATIONS, Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import (
    CategoricalPolicy,
    DeterministicPolicy,
    GaussianPolicy,
    PolicyNetwork,
)
from ail.samplers.base import Sampler
from ail.samplers.fragments import Fragments
from ail.samplers.transitions import Transitions
from ail.settings.fields import component, from_task, setting

T = TypeVar("T")

_DEPTHS, _WIDTHS = (1, 2, 3), (64, 128, 256, 512)
RATES = (1e-4, 3e-4, 1e-3)
LOW_RATES = (3e-5, 1e-4, 3e-4)


@component
class Learner:
    """A component that improves a policy from batches, and never asks where they came from.

    Its state is a named tuple whose `policy` field is a `Trainable`.
    """

    stochastic: ClassVar[bool] = True
    """Whether its policy gives actions a density."""
    takes_discrete_actions: ClassVar[bool] = False
    """Whether it can learn them. If not, a run on such a task is refused."""
    learns_offline: ClassVar[bool] = False
    """Whether `update` takes the place of cloning in pretraining, on the expert's rows alone."""
    critic_takes_actions: ClassVar[bool] = True
    """Whether its critic is Q(s, a), and not V(s)."""
    needs_expert_rows: ClassVar[bool] = False
    """Whether a run is refused unless `replay.policy_per_expert` mixes them into its batches."""
    needs_expert_actions: ClassVar[bool] = False
    """Whether `fit_policy` makes its policy's first weights. A run without actions is refused."""
    needs_reward: ClassVar[bool] = True
    """Whether it reads `batch.reward`. If not, the run has no reward source."""
    passes: ClassVar[tuple[int, int]] = (4, 12)
    """Through the policy and through one critic in a gradient step, to estimate a sweep's cost."""

    policy_depth: int = setting(
        2, "Hidden layers of the policy.", least=1, study="C1", grid=_DEPTHS
    )
    policy_width: int = setting(256, "Units in each of them.", least=1, study="C2", grid=_WIDTHS)
    critic_depth: int = setting(
        2, "Hidden layers of each critic.", least=1, study="C3", grid=_DEPTHS
    )
    critic_width: int = setting(256, "Units in each of them.", least=1, study="C4", grid=_WIDTHS)
    activation: str = setting(
        "relu", "In policy and critics.", among=ACTIVATIONS, study="C5", grid=("relu", "tanh")
    )
    layer_norm: bool = setting(False, "Normalise the critics' hidden layers.")
    discount: float = setting(
        0.97, "Per step.", least=0, below=1, traced=True, study="C6", grid=(0.9, 0.97, 0.99, 0.997)
    )
    decay: float = setting(
        0.0,
        "Share of each learning rate lost over the run, along a cosine.",
        least=0,
        most=1,
        traced=True,
    )
    nvec: tuple[int, ...] = from_task(())
    """How many values each column of a discrete action has. Empty for a continuous one."""

    def __init_subclass__(cls, **options: Any) -> None:
        """A class that brings its own networks has to say for itself that they suit one-hots."""
        super().__init_subclass__(**options)
        if vars(cls).keys() & {"policy", "critic"} and "takes_discrete_actions" not in vars(cls):
            cls.takes_discrete_actions = False

    @property
    def window(self) -> int:
        """How many steps each transition of a batch spans, at most."""
        return 1

    @property
    def starts_at_random(self) -> bool:
        """Whether uniform actions stand in for a fresh policy's until learning begins."""
        return False

    @property
    def sampler(self) -> Sampler:
        """How its rows are drawn, and when."""
        return Transitions(self.window)

    @property
    def critic_function(self) -> Callable[..., jax.Array]:
        """What `ail.load_network` calls with the critic's weights and its inputs."""
        return cast(Any, self).critic

    @property
    def critic_shape(self) -> tuple[int, int, str, bool]:
        """The first arguments of a `Critic` or a `TwinCritic`."""
        return self.critic_depth, self.critic_width, self.activation, self.layer_norm

    def policy(self, action_size: int) -> PolicyNetwork:
        """Return the policy network."""
        raise NotImplementedError

    def fit_policy(self, key: jax.Array, shown: Batch, chunk: int) -> Params:
        """Return the policy's first weights, given every selected row with its `chunk` actions."""
        raise NotImplementedError

    def init(self, key: jax.Array, example: Batch, policy: Params) -> Any:
        """Return a fresh state around the weights `policy`, for batches shaped like `example`."""
        raise NotImplementedError

    def cloning_loss(self, params: Params, batch: Batch, key: jax.Array) -> jax.Array:
        """Return what pretraining minimises on the expert's rows."""
        return cloning_error(self.policy(batch.action.shape[-1])(params, batch.observation), batch)

    @property
    def warm_up_share(self) -> float:
        """The share of `pretrain.steps`, below 1, that goes to `warm_up` after cloning."""
        return 0.0

    def warm_up(self, state: Any, batch: Batch, next_action: jax.Array, key: jax.Array) -> Any:
        """Return the state after a step on the expert's rows, which carry the source's rewards.

        `next_action` is what the expert did next, or the clone's action where that step is not
        among the selected ones. It is 0 after a termination.
        """
        raise NotImplementedError

    def update(self, state: Any, batch: Batch, key: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        """Learn from one batch. The metrics have the same names on every call."""
        raise NotImplementedError

    def weights(self, state: Any) -> dict[str, Params]:
        """Return the weights of each `Trainable` and `target_…` field of the state, by its name.

        The names are stored in `weights.npz`, so renaming such a field changes that format.
        """
        return {
            name: part.params if isinstance(part, Trainable) else part
            for name, part in state._asdict().items()
            if isinstance(part, Trainable) or name.startswith("target_")
        }

    def with_weights(self, state: Any, weights: dict[str, Params]) -> Any:
        """Return `state` with some of what `weights` returns replaced."""
        for name, params in weights.items():
            part = getattr(state, name)
            new = part._replace(params=params) if isinstance(part, Trainable) else params
            state = state._replace(**{name: new})
        return state


@component
class StochasticLearner(Learner):
    """A learner whose policy is tanh of a normal distribution, or categorical if actions are."""

    def policy(self, action_size: int) -> GaussianPolicy | CategoricalPolicy:
        """Return the policy network."""
        shape = self.policy_depth, self.policy_width, self.activation
        if self.nvec:
            return CategoricalPolicy(self.nvec, *shape)
        return GaussianPolicy(action_size, *shape)


@component
class DeterministicLearner(Learner):
    """A learner whose policy gives one action, and explores by adding noise to it."""

    stochastic: ClassVar[bool] = False

    noise: float = setting(
        0.2,
        "Spread of the normal noise added to actions in ±1, to explore.",
        least=0,
        traced=True,
        study="C21",
        grid=(0.1, 0.2, 0.3, 0.5),
    )

    def policy(self, action_size: int) -> DeterministicPolicy:
        """Return the policy network."""
        shape = self.policy_depth, self.policy_width, self.activation
        return DeterministicPolicy(action_size, *shape, self.noise)


@component
class OnPolicyLearner(StochasticLearner):
    """A learner that sees each step once, in batches shaped [fragment, `unroll` + 1, ...].

    A fragment's rows are consecutive. Its last is there only to show what follows the others.
    Half of the others are steps, and the rest end an episode or have no weight.
    """

    critic_takes_actions: ClassVar[bool] = False
    passes: ClassVar[tuple[int, int]] = (3, 3)

    unroll: int = setting(
        16, "Steps in each fragment of a batch.", least=1, study="C9", grid=(4, 8, 16, 32)
    )

    @property
    def gradient_steps(self) -> int:
        """How many each update takes. A discriminator takes as many before it."""
        return 1

    @property
    def sampler(self) -> Sampler:
        """How its rows are drawn, and when."""
        return Fragments(self.unroll, self.gradient_steps)

    @property
    def critic_function(self) -> Callable[..., jax.Array]:
        """What `ail.load_network` calls with the critic's weights and observations."""
        return cast(Any, self).value


def every(period: int, clock: Clock, act: Callable[[], T], otherwise: T) -> T:
    """Return what `act` does on one update in `period`, and `otherwise` on the rest."""
    if period == 1:  # a branch would copy all that passes through it
        return act()
    return jax.lax.cond(clock.update % period == 0, act, lambda: otherwise)


def cloning_loss(action: jax.Array, batch: Batch) -> jax.Array:
    """Return the mean squared error between `action` and the actions of the expert's rows."""
    error = ((action - batch.action) ** 2).mean(-1)
    return weighted_mean(error, batch.action_weight * batch.from_expert)


def cloning_error(distribution: Any, batch: Batch) -> jax.Array:
    """Return the cross-entropy a column on the expert's rows, or the mode's squared error."""
    if not isinstance(distribution, Categorical):
        return cloning_loss(distribution.mode(), batch)
    error = -distribution.log_prob(batch.action) / len(distribution.nvec)
    return weighted_mean(error, batch.action_weight * batch.from_expert)
