"""Least squares inverse Q-learning, LS-IQ (Al-Hafez et al., 2023)."""

from typing import ClassVar, Literal

import jax
import jax.numpy as jnp

from ail.extend import (
    Batch,
    Metrics,
    Params,
    SoftQLearner,
    SoftQState,
    component,
    setting,
    weighted_mean,
)


@component
class LSIQ(SoftQLearner):
    """Regresses a critic on a reward of R for the expert's actions and −R for the policy's."""

    needs_expert_rows: ClassVar[bool] = True
    needs_reward: ClassVar[bool] = False

    reward_penalty: float = setting(
        0.5, "c, the weight of the squared reward. R is 1 / c.", above=0, traced=True
    )
    expert_target: Literal["fixed", "bootstrap"] = setting(
        "fixed", "The expert's Q is pulled to R / (1 − γ), or to R + γ V(s′)."
    )
    policy_term: Literal["value", "q"] = setting(
        "value", "What is pulled to −R + γ V(s′): V(s) on all rows, or Q(s, a) on the policy's."
    )
    lasting_termination: bool = setting(
        False,
        "A termination's ±R goes on for ever, as in an absorbing state, and not for one step.",
    )

    def critic_loss(
        self, params: Params, state: SoftQState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return (Q(s, a) − Qmax)² on the expert's rows + (V(s) + R − γ V̄(s′))², or a variant."""
        key, next_key = jax.random.split(key)
        reward = 1 / self.reward_penalty
        q_max = reward / (1 - self.discount)
        future = batch.discount * jnp.clip(self.next_value(state, batch, next_key), -q_max, q_max)
        high, low = reward + future, -reward + future
        if self.lasting_termination:
            terminated = (batch.discount == 0) | batch.next_absorbing
            high, low = jnp.where(terminated, q_max, high), jnp.where(terminated, -q_max, low)

        q = self.critic(params, batch.observation, batch.action)
        target = q_max if self.expert_target == "fixed" else high
        loss = weighted_mean((q - target) ** 2, batch.expert_weight)
        if self.policy_term == "value":
            loss += weighted_mean((self.value(params, state, batch, key) - low) ** 2, batch.weight)
        else:
            loss += weighted_mean((q - low) ** 2, batch.policy_weight)
        return loss, {
            "critic_loss": loss,
            "expert_q": weighted_mean(q, batch.expert_weight),
            "policy_q": weighted_mean(q, batch.policy_weight),
        }
