"""Inverse soft Q-learning, IQ-Learn (Garg et al., 2021), with the χ² regulariser."""

from typing import ClassVar, Literal

import jax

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
class IQLearn(SoftQLearner):
    """Learns a critic alone, which implies the reward r(s, a) = Q(s, a) − γ V(s′)."""

    needs_expert_rows: ClassVar[bool] = True
    needs_reward: ClassVar[bool] = False

    value_term: Literal["value", "v0"] = setting(
        "value",
        "The policy's return, as V(s) − γ V(s′) on all rows or (1 − γ) V(s) on expert rows.",
    )
    reward_penalty: float = setting(
        0.5, "Weight of the squared reward, which is 1 / (4α) in the paper.", least=0, traced=True
    )

    def critic_loss(
        self, params: Params, state: SoftQState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return the policy's return − the expert's + the penalty, all under the implied reward."""
        key, next_key = jax.random.split(key)
        q = self.critic(params, batch.observation, batch.action)
        value = self.value(params, state, batch, key)
        future = batch.discount * self.next_value(state, batch, next_key)
        reward = q - future

        expert_return = weighted_mean(reward, batch.expert_weight)
        if self.value_term == "value":
            policy_return = weighted_mean(value - future, batch.weight)
        else:
            policy_return = (1 - self.discount) * weighted_mean(value, batch.expert_weight)
        penalty = self.reward_penalty * weighted_mean(reward**2, batch.weight)

        loss = policy_return - expert_return + penalty
        return loss, {
            "critic_loss": loss,
            "q": weighted_mean(q, batch.weight),
            "expert_reward": expert_return,
            "policy_reward": weighted_mean(reward, batch.policy_weight),
        }
