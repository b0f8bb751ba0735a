"""The formats of other tools, and arrays."""

import dataclasses
import io
import json
import pickle
import tracemalloc
import types
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ail
from ail.cli.main import main
from tests.helpers import assert_same_columns, flat, make_episode

EPISODES = [make_episode(3, True, seed=1), make_episode(5, seed=2), make_episode(5, seed=3)]


def ends(episodes):
    return [(episode.played, episode.terminated) for episode in episodes]


@pytest.mark.parametrize(
    ("name", "count", "terminated", "total"),
    [
        ("d4rl/hopper_medium-v2.hdf5", 2, 2, 2877.91),
        ("d4rl/hopper_medium_replay-v1.hdf5", 2, 2, 48.246),
        ("d4rl/halfcheetah_medium-v2.hdf5", 2, 0, 9549.5),
        ("d4rl/ant_medium-v2.hdf5", 2, 0, 7537.36),
        ("d4rl/ant_medium.hdf5", 2, 0, 6734.19),
        ("d4rl/door-expert-v1.hdf5", 2, 0, 6058.49),
        ("d4rl/door-human-v0.hdf5", 1, 0, 520.416),
        ("d4rl/door-human-v1.hdf5", 2, 0, 750.571),
        ("d4rl/hammer-human-v1.hdf5", 2, 0, 8281.01),
        ("minari/D4RL/door/human-v2", 25, 0, 20070.33),
        ("minari/D4RL/door/human-v2/data/main_data.hdf5", 25, 0, 20070.33),
        ("npz/imitation_pendulum.npz", 56, 0, None),
        ("npz/stable_baselines_pendulum.npz", 100, 0, None),
        ("berkeley/Ant-v4.npz", 2, 0, None),
        ("berkeley/HalfCheetah-v4.npz", 2, 0, None),
        ("berkeley/Hopper-v4.npz", 2, 0, None),
    ],
)
def test_real_files_have_their_writers_counts_and_returns(name, count, terminated, total, samples):
    if total is None:
        archive = np.load(samples / name)
        total = next(
            archive[k] for k in ("episode_returns", "rews", "rewards") if k in archive
        ).sum()
    episodes = ail.load_demos(samples / name)
    assert (len(episodes), sum(e.terminated for e in episodes)) == (count, terminated)
    assert sum(e.total_reward for e in episodes) == pytest.approx(total, rel=1e-5)


def test_the_archives_of_other_tools(tmp_path):
    columns, path = flat(EPISODES), tmp_path / "demos"
    obs, acts, rews, successors, terminals, timeouts = columns.values()

    def loaded(**arrays):
        with path.open("wb") as file:
            np.savez(file, **arrays)
        return ail.load_demos(path)

    every = np.concatenate([e.observations for e in EPISODES])
    infos = np.array([{}] * 13)
    found = loaded(obs=every, acts=acts, rews=rews, terminal=[1, 1, 1], indices=[3, 8], infos=infos)
    assert_same_columns(flat(found), columns)

    found = loaded(states=obs, actions=acts, next_states=successors, dones=terminals | timeouts)
    assert [e.digest for e in found] == [e.digest for e in EPISODES]
    assert found[0].rewards is None

    found = loaded(
        obs=obs, actions=acts, rewards=rews, episode_starts=np.isin(range(13), (0, 3, 8))
    )
    assert ends(found) == ends(EPISODES)
    assert found[0].total_reward == pytest.approx(EPISODES[0].total_reward)

    found = loaded(
        obs=obs[3:].reshape(2, 5, 11), acs=acts[3:].reshape(2, 5, 3), rews=rews[3:].reshape(2, 5)
    )
    assert ends(found) == ends(EPISODES[1:])
    np.testing.assert_array_equal(found[1].actions, EPISODES[2].actions[:-1])


def minari_columns(episode):
    last = np.arange(len(episode)) == len(episode) - 1
    return {
        "observations": {"b": episode.observations[:, 2:], "a": episode.observations[:, :2]},
        "actions": episode.actions,
        "rewards": episode.rewards,
        "terminations": last & episode.terminated,
        "truncations": last & (not episode.terminated),
    }


def save_minari(folder, episodes, kind):
    (data := folder / "data").mkdir(parents=True)
    about = {"data_format": kind, "total_episodes": len(episodes), "high": np.inf}
    (data / "metadata.json").write_text(json.dumps(about))

    def column(values, rows):
        if isinstance(values, dict):
            return pa.StructArray.from_arrays([column(v, rows) for v in values.values()], values)
        values = np.concatenate([values, np.zeros_like(values[:1])])[:rows]
        if values.ndim == 1:
            return values
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])

    for number, episode in enumerate(episodes):
        columns = minari_columns(episode)
        if kind == "hdf5":
            with h5py.File(data / "main_data.hdf5", "a") as file:
                for name, values in pd.json_normalize(columns, sep="/").iloc[0].items():
                    file[f"episode_{number}/{name}"] = values
            continue
        (data / str(number)).mkdir()
        table = pa.table(
            {name: column(values, len(episode) + 1) for name, values in columns.items()}
        )
        write = pq.write_table if kind == "parquet" else pyarrow.feather.write_feather
        write(table, data / str(number) / f"part-0.{kind}")
    return folder


@pytest.mark.parametrize("kind", ["hdf5", "arrow", "parquet"])
def test_minari_in_order_with_dictionaries_flattened(kind, tmp_path):
    episodes = [make_episode(1 + seed % 3, seed % 2 == 0, seed) for seed in range(12)]
    found = ail.load_demos(save_minari(tmp_path, episodes, kind))
    assert_same_columns(flat(found), flat(episodes))


def save_imitation(folder):
    folder.mkdir(exist_ok=True)
    rows = [
        {"obs": e.observations.tolist(), "acts": e.actions.tolist(), "rews": e.rewards.tolist()}
        | {"terminal": True, "infos": ['{"py/object": "os.system"}']}
        for e in EPISODES
    ]
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(str(folder / "data-0.arrow"), table.schema) as stream:
        stream.write_table(table)
    (folder / "state.json").write_text('{"_data_files": [{"filename": "data-0.arrow"}]}')
    return folder


def test_imitations_folder(tmp_path):
    found = ail.load_demos(save_imitation(tmp_path / "final.npz"))
    assert [e.digest for e in found] == [e.digest for e in EPISODES]


def test_arrays_in_each_form():
    columns = flat(EPISODES)
    fields = [dataclasses.asdict(e) for e in EPISODES]
    for given_as in (
        columns,
        EPISODES,
        fields,
        [flat([e]) for e in EPISODES],
        [types.SimpleNamespace(**minari_columns(e)) for e in EPISODES],
    ):
        assert_same_columns(flat(ail.load_demos(given_as)), columns)
    (alone,) = ail.load_demos({"observations": EPISODES[1].observations})
    assert (len(alone), alone.actions) == (5, None)
    with pytest.raises(ail.InputError, match="lacks observations"):
        ail.load_demos([np.zeros(3)])


def test_a_csv_as_people_save_it(tmp_path, caplog):
    rows = []
    for number, episode in enumerate(EPISODES):
        for time, observation in enumerate(episode.observations):
            row = {"Episode": number, "Note": "text"} | {
                f"Obs {i + 1}": x for i, x in enumerate(observation)
            }
            if time < len(episode):
                row |= {f"action_{i}": x for i, x in enumerate(episode.actions[time])}
                row["terminal"] = episode.terminated and time == len(episode) - 1
            rows.append(row)
    frame, path = pd.DataFrame(rows), tmp_path / "demos.txt"
    frame[sorted(frame)].to_csv(path, sep=";", decimal=",", encoding="utf-16")
    assert [e.digest for e in ail.load_demos(path)] == [e.digest for e in EPISODES]
    assert "not used: note" in caplog.text

    frame.loc[5, "Obs 2"] = np.nan
    frame.to_csv(path, index=False)
    with pytest.raises(ail.InputError, match=r"row 7, column 4 \(Obs 2\): it is empty"):
        ail.load_demos(path)


def test_demonstrations_in_bytes_are_rescued(tmp_path):
    columns = flat(EPISODES)
    cells = {name: [row.tobytes() for row in values] for name, values in columns.items()}
    pd.DataFrame(cells).to_csv(tmp_path / "old.csv")
    flags = [
        f"--column={name}={values.dtype}:{values.shape[1:]}" for name, values in columns.items()
    ]
    assert main(["demos", "convert", f"{tmp_path}/old.csv", f"{tmp_path}/new", *flags]) == 0
    assert_same_columns(flat(ail.load_demos(tmp_path / "new")), columns)


@settings(max_examples=15)
@given(
    shapes=st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=3),
    dtype=st.sampled_from([np.float32, np.float64]),
    without=st.sets(st.sampled_from(["actions", "rewards"])),
    route=st.permutations(["a.npz", "b.csv", "c"]),
)
def test_episodes_pass_through_every_written_format(
    tmp_path_factory, shapes, dtype, without, route
):
    episodes = [make_episode(*shape, seed, dtype=dtype) for seed, shape in enumerate(shapes)]
    folder = tmp_path_factory.mktemp("route")
    columns = {name: values for name, values in flat(episodes).items() if name not in without}
    np.savez(folder / "start.npz", **columns)
    for source, dest in zip(["start.npz", *route], [*route, "end.npz"], strict=True):
        assert main(["demos", "convert", str(folder / source), str(folder / dest)]) == 0
    assert_same_columns(dict(np.load(folder / "end.npz")), columns)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was opened",)


@pytest.mark.parametrize(
    "save",
    [
        lambda file: pickle.dump([Trap()], file),
        lambda file: pickle.dump([Trap()], file, 0),
        lambda file: np.save(file, np.array([Trap()])),
        lambda file: np.savez(file, obs=np.array([Trap()])),
    ],
)
def test_a_pickle_is_refused_with_lines_that_convert_one(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("demos", "wb") as file:
        save(file)
    with pytest.raises(ail.InputError, match="is a pickle") as refusal:
        ail.load_demos("demos")
    with open("demos", "wb") as file:
        pickle.dump([flat([episode]) for episode in EPISODES], file)
    lines = [line.strip() for line in str(refusal.value).splitlines()[1:]]
    exec("\n".join(lines), {})
    assert ends(ail.load_demos("demos.npz")) == ends(EPISODES)


def test_a_file_that_claims_too_much_is_refused_unread(tmp_path, monkeypatch):
    header = io.BytesIO()
    about = {"descr": "<f4", "fortran_order": False, "shape": (10**11, 11)}
    np.lib.format.write_array_header_1_0(header, about)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("observations.npy", header.getvalue())
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.create_dataset("observations", (10**11, 11), "f4", chunks=(10, 11))
    for name in ("a.npz", "a.hdf5"):
        with pytest.raises(ail.InputError, match=r"claims to hold 4,097.8 GiB, and the limit is 4"):
            ail.load_demos(tmp_path / name)

    zeros = ail.Episode(np.zeros((100_001, 11)), np.zeros((100_000, 3)), np.zeros(100_000))
    monkeypatch.setenv("AIL_MAX_GIB", "0.005")
    for kind in ("arrow", "parquet"):  # both compress
        with pytest.raises(ail.InputError, match="claims to hold"):
            ail.load_demos(save_minari(tmp_path / kind, [zeros], kind))
    (tmp_path / "a.csv").write_bytes(bytes(11 * 2**20))
    with pytest.raises(ail.InputError, match="claims to hold"):
        ail.load_demos(tmp_path / "a.csv")


def test_hdf5_does_not_lead_into_other_files(tmp_path):
    with h5py.File(tmp_path / "other.hdf5", "w") as file:
        file["x"] = np.zeros((5, 2))
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["observations"] = h5py.ExternalLink(str(tmp_path / "other.hdf5"), "x")
    with pytest.raises(ail.InputError, match="points into another file"):
        ail.load_demos(tmp_path / "a.hdf5")


@pytest.mark.parametrize("kind", ["hdf5", "arrow", "imitation"])
@settings(max_examples=20)
@given(share=st.floats(0, 0.98))
def test_a_file_that_is_cut_short_is_refused(tmp_path_factory, kind, share):
    folder = tmp_path_factory.mktemp("cut")
    save_imitation(folder) if kind == "imitation" else save_minari(folder, EPISODES, kind)
    path = next(file for file in folder.rglob("*") if file.suffix in (".hdf5", ".arrow"))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ail.InputError, match=str(folder)):
        ail.load_demos(folder)


def test_loading_takes_a_few_times_the_memory_of_the_arrays(tmp_path):
    columns = flat([make_episode(1000, seed=seed) for seed in range(100)])
    np.savez(tmp_path / "a.npz", **columns)
    ail.load_demos(flat(EPISODES))
    tracemalloc.start()
    episodes = ail.load_demos(tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(episodes) == 100
    assert peak < 3 * sum(values.nbytes for values in columns.values())


def test_rows_without_successors_are_converted_whole(tmp_path):
    columns = flat(EPISODES)
    del columns["next_observations"]
    np.savez(tmp_path / "a.npz", **columns)
    for source, dest in ("a.npz", "b.csv"), ("b.csv", "c.npz"):
        assert main(["demos", "convert", f"{tmp_path}/{source}", f"{tmp_path}/{dest}"]) == 0
    assert_same_columns(dict(np.load(tmp_path / "c.npz")), columns)


@pytest.mark.parametrize("first", ["state", "input"])
def test_a_table_that_is_no_demonstration_keeps_every_column(first, tmp_path):
    table = {first: np.ones((3, 2)), "value": np.arange(3)}
    ail.write_table(tmp_path / "a.csv", table)
    assert main(["demos", "convert", f"{tmp_path}/a.csv", f"{tmp_path}/b.npz"]) == 0
    assert_same_columns(dict(np.load(tmp_path / "b.npz")), table)


def test_time_limits_flagged_in_older_ways_are_truncations():
    columns = flat(EPISODES)
    both = columns | {"terminals": columns["terminals"] | columns["timeouts"]}
    assert ends(ail.load_demos(both)) == ends(EPISODES)
    bare = [{"obs": e.observations, "actions": e.actions} for e in EPISODES]
    assert ends(ail.load_demos(bare)) == ends(EPISODES)
    lengths = [50, 50, 12]
    dones = [{"obs": np.zeros((n + 1, 2)), "actions": np.ones((n, 1)), "done": 1} for n in lengths]
    found = ail.load_demos(dones, "MountainCarContinuous-v0")
    assert ends(found) == [(50, False), (50, False), (12, True)]
