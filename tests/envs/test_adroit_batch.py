import json

import numpy as np
import pytest

from ail.envs.adroit_batch import AdroitBatch
from ail.envs.batch import make_simulators
from ail.envs.maker import EnvMaker
from ail.envs.simulators import OneByOne

pytest.importorskip("gymnasium_robotics")


@pytest.mark.parametrize("task", ["door-human", "hammer", "pen"])
def test_a_batch_moves_as_single_hands_do_and_takes_their_snapshots(task, monkeypatch):
    monkeypatch.setenv("AIL_THREADS", "2")
    make, everyone = EnvMaker(task, time_limit=40), np.arange(4)
    batch, singles = make_simulators(make, 4), OneByOne([make() for _ in everyone])
    assert type(batch) is AdroitBatch
    np.testing.assert_equal(*(each.reset(everyone, range(4)) for each in (batch, singles)))
    random, size, ends = np.random.default_rng(0), make().action_space.shape[0], 0
    for time in range(100):
        which = everyone[time % 2 :]
        actions = random.uniform(-1.2, 1.2, (len(which), size))
        found, expected = (each.step(which, actions) for each in (batch, singles))
        np.testing.assert_equal(found, expected)
        if len(ended := which[found.ended]):
            np.testing.assert_equal(batch.reset(ended), singles.reset(ended))
            ends += len(ended)
        if time == 55:
            stored = [json.loads(json.dumps(singles.snapshot(n))) for n in everyone]
            assert [batch.snapshot(n) for n in everyone] == stored
            batch = make_simulators(make, 4)
            assert all(batch.restore(n, stored[n]) for n in everyone)
    assert ends >= 7
