import numpy as np
import pytest

import ail
from ail.envs.maker import EnvMaker

pytest.importorskip("shimmy")


def test_a_task_keeps_its_time_limit_and_is_truncated_there():
    env = ail.make_env("dm_control/cartpole-swingup", task_kwargs={"time_limit": 0.05})
    assert (env.name, env.time_limit) == ("dm_control/cartpole-swingup-v0", 5)
    first = env.reset(seed=3)[0]
    ends = [env.step(np.zeros(1))[2:4] for _ in range(5)]
    assert ends == [(False, False)] * 4 + [(False, True)]
    np.testing.assert_array_equal(env.reset(seed=3)[0], first)


def test_a_longer_time_limit_than_its_own_is_refused():
    with pytest.raises(ail.InputError, match="ends its episodes at 1000 steps"):
        EnvMaker("dm_control/cartpole-swingup-v0", time_limit=1001)()
