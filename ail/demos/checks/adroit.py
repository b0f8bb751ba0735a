"""Compare a recording with an Adroit hand, whose observations do not give its state."""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.replaying import replay_reward, spread
from ail.envs.protocol import Environment
from ail.envs.rollout import RollOut

_DRIFT = 0.1  # of any column, beyond which a replay is no longer at the recording's state
_FLUKES = 0.02  # of the steps, which rounding puts on the other side of a bonus's threshold


def mean_rewards(
    replays: Sequence[tuple[Episode, RollOut]], env: Environment, count: int
) -> tuple[float, float] | None:
    """Return the recorded and the replayed reward of a step, over about `count` steps.

    Whole episodes drift apart once the hand touches something. So each step is played from its own
    stored state. A file with only first states is compared wherever its replays have not drifted.
    """
    pairs = [
        (episode.rewards[time], reward)
        for episode, time in spread([episode for episode, _ in replays], count)
        if episode.rewards is not None and (reward := replay_reward(env, episode, time)) is not None
    ] or [
        (episode.rewards[time], run.rewards[time])
        for episode, run in replays
        if episode.rewards is not None
        for time in range(len(episode))
        if np.abs(run.observations[time + 1] - episode.observations[time + 1]).max() < _DRIFT
    ]
    if not pairs:
        return None
    pairs.sort(key=lambda pair: abs(pair[0] - pair[1]))
    recorded, replayed = np.mean(pairs[: len(pairs) - int(_FLUKES * len(pairs))], axis=0)
    return float(recorded), float(replayed)
