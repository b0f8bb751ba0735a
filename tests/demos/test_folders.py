"""Datasets of several files or splits, and observations with parts that are no state."""

import io
import json
import pickle

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import ail
from ail.demos.formats import read_path
from ail.demos.formats.arrays import read_arrays
from tests.demos.test_readers import EPISODES, minari_columns, save_imitation, save_minari
from tests.helpers import assert_same_columns, flat, make_episode

MANY = [make_episode(3 + seed % 2, seed % 3 == 0, seed) for seed in range(11)]


def save(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, **columns)
    elif path.suffix == ".csv":
        ail.write_table(path, columns)
    elif path.suffix == ".npy":
        for name, values in columns.items():
            np.save(path.with_stem(f"{path.stem}_{name}"), values)
    elif path.suffix == ".parquet":
        pd.DataFrame({name: list(values) for name, values in columns.items()}).to_parquet(path)
    else:
        with h5py.File(path, "w") as file:
            file.update(columns)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "ep{}.npz",
        "ep{}.csv",
        "ep{}.npy",
        "ep{}.parquet",
        "ep{}",
        "{}/a.npz",
        "day{}/data/a.parquet",
    ],
)
def test_a_folder_of_files_is_one_dataset_in_the_order_of_their_numbers(name, tmp_path):
    for number, episode in enumerate(MANY):
        save(tmp_path / name.format(number), flat([episode]))
    (tmp_path / "README.md").write_text("Recorded on Monday.")
    (tmp_path / ".DS_Store").write_bytes(bytes(9))
    assert_same_columns(flat(ail.load_demos(tmp_path)), flat(MANY))


def test_a_list_of_paths_may_mix_formats_and_precisions(tmp_path):
    columns = [flat([episode]) for episode in EPISODES]
    columns[1]["actions"] = columns[1]["actions"].astype(float)
    paths = [
        save(tmp_path / name, c) for name, c in zip(("c.npz", "b.csv", "a"), columns, strict=True)
    ]
    found = ail.load_demos([str(paths[0]), *paths[1:]])
    assert [e.digest for e in found] == [e.digest for e in EPISODES]
    with pytest.raises(ail.InputError, match=r"cannot read .*absent"):
        ail.load_demos([*paths, tmp_path / "absent"])


@pytest.mark.parametrize(
    ("name", "count"), [("{}.parquet", 3), ("{}.npz", 3), ("train-0000{}-of-00003.parquet", 1)]
)
def test_files_without_marks_are_episodes_unless_they_are_shards(name, count, tmp_path):
    for number, episode in enumerate(EPISODES):
        columns = {"obs": episode.observations[:-1], "actions": episode.actions}
        save(tmp_path / name.format(number), columns)
    assert len(ail.load_demos(tmp_path)) == count


def test_what_a_folders_files_share_is_said_once(tmp_path, caplog):
    for number, episode in enumerate(EPISODES):
        save(tmp_path / f"{number}.npz", flat([episode]) | {"extra": np.zeros(1)})
    (tmp_path / "notes.txt").write_text("Recorded on Monday.")
    ail.load_demos(tmp_path)
    assert [line.split(": ", 1)[1] for line in caplog.messages] == [
        "these files are not used: notes.txt.",
        "these columns are not used: extra.",
    ]


def test_a_folder_never_loses_a_bad_file_in_silence(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([]))
    with pytest.raises(ail.InputError, match=r"a\.pkl: it is a pickle"):
        ail.load_demos(tmp_path)
    save(tmp_path / "0.npz", flat(EPISODES))
    (tmp_path / "1.npz").touch()
    with pytest.raises(ail.InputError, match=r"1\.npz is empty"):
        ail.load_demos(tmp_path)


def test_sets_of_arrays_with_other_names_are_not_merged(tmp_path):
    for name in ("expert.npy", "random.npy"):
        save(tmp_path / name, flat(EPISODES))
    with pytest.raises(ail.InputError, match="holds several datasets"):
        ail.load_demos(tmp_path)


@pytest.mark.parametrize(
    "name", ["data/{}-00000-of-00001.parquet", "data/{}/0.parquet", "{}.parquet", "{}/a.csv"]
)
def test_only_the_train_split_is_read(name, tmp_path, caplog):
    for split, episode in zip(("validation", "test"), EPISODES, strict=False):
        save(tmp_path / name.format(split), flat([episode]))
    with pytest.raises(ail.InputError, match="no split named train, but test, validation"):
        ail.load_demos(tmp_path)
    save(tmp_path / name.format("train"), flat(MANY))
    assert_same_columns(flat(ail.load_demos(tmp_path)), flat(MANY))
    assert "splits are not used: test, validation." in caplog.text


def test_splits_with_names_of_their_own_are_not_merged(tmp_path):
    for split in ("expert", "random"):
        save(tmp_path / f"data/{split}-00000-of-00001.parquet", flat(EPISODES))
    with pytest.raises(ail.InputError, match="but expert, random"):
        ail.load_demos(tmp_path)


def test_a_folder_with_only_a_train_split(tmp_path):
    (save_imitation(tmp_path / "train") / "dataset_info.json").write_text("{}")
    assert [e.digest for e in ail.load_demos(tmp_path)] == [e.digest for e in EPISODES]


def test_the_names_of_an_observations_parts_are_kept(tmp_path):
    wanted = (("a", 2), ("b", 9))
    for kind in ("hdf5", "arrow"):
        assert read_path(save_minari(tmp_path / kind, EPISODES, kind)).parts == wanted
    seen = minari_columns(EPISODES[0])["observations"]
    lerobot = {f"observation.{name}": values for name, values in seen.items()}
    assert read_path(save(tmp_path / "a.parquet", lerobot)).parts == wanted
    flat_file = {f"obs/{name}": values for name, values in seen.items()}
    assert read_path(save(tmp_path / "a.hdf5", flat_file)).parts == wanted
    rows = [{"b": b, "a": (a[0], a[1])} for b, a in zip(*seen.values(), strict=True)]
    assert read_arrays({"obs": rows}, "rows").parts == (("a/0", 1), ("a/1", 1), ("b", 9))
    with pytest.raises(ail.InputError, match=r"some observations have the parts .*'c': 9"):
        ail.load_demos([{"obs": seen}, {"obs": {"a": seen["a"], "c": seen["b"]}}])


def jpeg(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def save_frames(folder, kind, frames, state):
    """Store the first episode as Minari does when its space has an image."""
    (folder / "data/0").mkdir(parents=True)
    (folder / "data/metadata.json").write_text(json.dumps({"total_episodes": 1}))
    columns, seen = minari_columns(EPISODES[0]), EPISODES[0].observations
    del columns["observations"]
    if kind == "arrow":
        table = {name: [*values, values[0]] for name, values in columns.items()}
        both = [{"camera": f, "state": row} for f, row in zip(frames, seen, strict=True)]
        table["observations"] = both if state else frames
        pq.write_table(pa.table(table), folder / "data/0/part-0.parquet")
        return folder
    with h5py.File(folder / "data/main_data.hdf5", "w") as file:
        (group := file.create_group("episode_0")).update(columns)
        rows = [np.frombuffer(frame, np.uint8) for frame in frames]
        dtype = h5py.vlen_dtype(np.uint8) if len(set(map(len, rows))) > 1 else None
        group.create_dataset("observations" + "/camera" * state, data=rows, dtype=dtype)
        if state:
            group["observations/state"] = seen
    return folder


@pytest.mark.parametrize("kind", ["hdf5", "arrow"])
@pytest.mark.parametrize("equally_long", [True, False])
def test_minaris_jpeg_frames_are_pictures(kind, equally_long, tmp_path, caplog, monkeypatch):
    ramp = np.arange(32, dtype=np.uint8)[:, None, None] * np.ones((32, 32, 3), np.uint8)
    pixels = np.stack([ramp * (1 if equally_long else time) for time in range(4)])
    frames = list(map(jpeg, pixels))
    assert (len(set(map(len, frames))) == 1) == equally_long

    (found,) = ail.load_demos(save_frames(tmp_path / "both", kind, frames, state=True))
    assert found.digest == EPISODES[0].digest
    assert "not used: observations/camera." in caplog.text

    (found,) = ail.load_demos(save_frames(tmp_path / "alone", kind, frames, state=False))
    np.testing.assert_allclose(found.observations.astype(int), pixels, atol=3)
    monkeypatch.setenv("AIL_MAX_GIB", str((pixels.size - 1) / 2**30))
    with pytest.raises(ail.InputError, match="claims to hold"):
        ail.load_demos(tmp_path / "alone")


@pytest.mark.parametrize(
    ("name", "cell"),
    [("instruction", "open the door"), ("depth", np.ones((32, 32))), ("top_depth", np.ones(1024))],
)
def test_lerobots_text_and_depth_are_left_out(name, cell, tmp_path, caplog):
    seen = EPISODES[1].observations
    table = {
        "observation.state": seen[:, 1:].tolist(),
        "observation.depth_gauge": seen[:, :1].tolist(),
        f"observation.{name}": [np.asarray(cell).tolist()] * len(seen),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    np.testing.assert_array_equal(ail.load_demos(tmp_path)[0].observations, seen)
    assert f"not used: observation.{name}." in caplog.text


def test_depth_maps_do_not_count_towards_the_limit(tmp_path, monkeypatch):
    table = {"observation.state": [[1], [2]], "observation.depth": np.ones((2, 99, 99)).tolist()}
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    monkeypatch.setenv("AIL_MAX_GIB", "1e-6")
    assert ail.load_demos(tmp_path)[0].observations.tolist() == [[1], [2]]


def test_robomimics_raw_states_are_no_observations(tmp_path):
    with h5py.File(tmp_path / "demo.hdf5", "w") as file:
        demo = file.create_group("data/demo_0")
        demo.update({"states": EPISODES[0].observations, "actions": EPISODES[0].actions})
    assert len(ail.load_demos(tmp_path / "demo.hdf5")) == 1  # other writers mean observations
    with h5py.File(tmp_path / "demo.hdf5", "a") as file:
        file["data"].attrs["env_args"] = "{}"
    with pytest.raises(ail.InputError, match=r"raw `states`.*dataset_states_to_obs"):
        ail.load_demos(tmp_path / "demo.hdf5")
