import os
import sys

import jax
import numpy as np
import pandas as pd
import pytest

from ail.config.presets import build_config
from ail.errors import InputError
from ail.training.setup import Preparer, trainer_of
from speed import benchmark, cores, peers
from speed.commands import device_kind
from speed.contest import Entry, contest
from speed.ours import fill_replay, flops_per_step
from speed.parts import PARTS

TAKES_TURNS = """
import os, sys
from speed.laps import serve
print("a library's greeting")
def advance():
    print("and its chatter")
    with open(sys.argv[1], "a") as turns:
        turns.write(sys.argv[2])
    return 1
serve(advance, cores=len(os.sched_getaffinity(0)))
"""


def laps_of(rates, **facts):
    return pd.DataFrame(
        {"contest": "hopper", "contestant": name, "round": number, "rate": rate, "version": name}
        | {"start_seconds": 12.2, "peak_mb": 900 + number, **facts}
        for name, laps in rates.items()
        for number, rate in enumerate(laps)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins a process")
def test_contestants_work_in_turn_on_one_core(tmp_path):
    turns, allowed = tmp_path / "turns", os.sched_getaffinity(0)
    entries = {name: Entry([sys.executable, "-c", TAKES_TURNS, str(turns), name]) for name in "ab"}
    laps = contest(entries, rounds=2, seconds=0.2)
    worked = turns.read_text()
    assert worked.count("ab") == 4  # the start, the warm-up and two rounds
    assert laps[["contestant", "round", "cores"]].to_numpy().tolist() == [
        [name, number, 1] for number in (1, 2) for name in "ab"
    ]
    assert os.sched_getaffinity(0) == allowed


def test_a_contestant_that_stops_is_named_with_its_reason():
    with pytest.raises(InputError, match=r"(?s)peer stopped.*No module named 'absent'"):
        contest({"peer": Entry([sys.executable, "-c", "import absent"])}, rounds=1, seconds=0.1)


def test_ratios_are_taken_within_a_round():
    rates = {"ail": [100, 200, 300], "product": [1e11, 2e11, 5e11], "SBX": [100, 50, 150]}
    table = PARTS["peers"].table(laps_of(rates, flops=5e8))
    assert table.to_numpy().tolist() == [
        ["ail", "200 (100 to 300)", "", "12", "902"],
        ["SBX", "100 (50 to 150)", "2.00 (1.00 to 4.00)", "12", "902"],
        [
            "the limit: 0.500 GFLOP a step at 200 a second",
            "400 (200 to 1,000)",
            "0.50 (0.30 to 0.50)",
            "",
            "",
        ],
    ]
    table = PARTS["replay"].table(laps_of({"empty": [100, 50], "full": [90, 40]}))
    assert table["Full over empty"].tolist() == ["0.85 (0.80 to 0.90)"]


def test_two_cores_are_compared_with_one_and_predict_more():
    laps = laps_of({"ail/1": [100, 200], "ail/2": [160, 320], "SBX/1": [50, 50], "SBX/2": [80, 80]})
    assert cores.table(laps).iloc[:, :5].to_numpy().tolist() == [
        ["hopper", "150", "1.60 (1.60 to 1.60)", "", ""],
        ["… SBX", "50", "1.60 (1.60 to 1.60)", "3.00 (2.00 to 4.00)", "3.00 (2.00 to 4.00)"],
    ]
    # A quarter is serial: 1 / (1/4 + 3/4 / 8), and 1 / (1/4 + 3/4 (3/4 / 8 + 1/4 / 4)).
    assert cores.scaling(laps).iloc[0].tolist() == [8, "25%", "2.9", "2.7"]


@pytest.fixture(scope="module")
def member():
    setup = Preparer()(build_config("hopper", "best", [{"steps": 800, "protocol": None}]))
    return trainer_of([setup]).members[0]


def test_the_arithmetic_of_a_step_is_as_counted_by_hand(member):
    policy, critics = 12 * 256 + 256 * 256 + 256 * 6, 2 * (15 * 256 + 256 * 256 + 256)
    discriminator, first_layers = 15 * 64 + 64, 12 * 256 + 2 * 15 * 256 + 2 * 15 * 64
    weights = 4 * policy + 6 * critics + 7 * discriminator - first_layers
    assert flops_per_step(member) == 256 * 2 * weights


def test_a_filled_replay_is_drawn_from_end_to_end(member):
    fill_replay(member)
    _, times = member.state.replay.places(jax.random.key(0), 5000, None)
    assert set(times.tolist()) == set(range(100))


def test_the_peer_is_shown_the_rows_that_we_are(member, tmp_path):
    peers.write_demonstrations(tmp_path / "shown.npz")
    shown, expert = np.load(tmp_path / "shown.npz"), member.agent.expert
    drawn = expert.take(np.flatnonzero(np.asarray(expert.weight) == 1))
    np.testing.assert_array_equal(shown["obs"], drawn.rows.observation)
    np.testing.assert_array_equal(shown["acts"], drawn.rows.action)
    np.testing.assert_array_equal(shown["next_obs"], drawn.successors.observation)


@pytest.mark.parametrize(
    ("arguments", "message"), [(["peer"], "Did you mean 'peers'"), (["--rounds=0"], "above 0")]
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        benchmark.main(arguments)


@pytest.mark.slow
def test_a_part_runs_and_stores_its_laps(tmp_path, capsys):
    benchmark.main(["populations", "--members=2", "--rounds=2", "--seconds=1", f"--out={tmp_path}"])
    assert "Members of fast" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "populations.csv")["contestant"].tolist() == [1, 2, 1, 2]


def test_every_seed_of_a_whole_population_is_shown():
    whole = {"contest": "whole", "preset": "fast", "members": 2, "seconds": 31}
    grown = {"contest": "population", "preset": "best", "members": 4, "rate": 1200, "waiting": 0.25}
    rows = pd.DataFrame([whole | {"score": 0.97}, whole | {"score": 0.4}, grown])
    assert list(PARTS["accelerator"].table(rows)["Measured"]) == [
        "1,200; the device waits 25% of the time",
        "31 s; scores 0.97, 0.40",
    ]


def test_a_resume_that_differs_is_named_first():
    rows = pd.DataFrame({"case": ["fast", "steer", "dac"], "exact": [True, False, True]})
    table = PARTS["resumes"].table(rows)
    assert table.to_numpy().tolist() == [["DIFFERENT", "steer"], ["the same", "fast; dac"]]


def test_a_missing_device_is_refused_before_any_resume():
    with pytest.raises(InputError, match=r"^device is tpu, but JAX finds none"):
        device_kind("tpu")
