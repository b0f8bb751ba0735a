"""NumPy, MATLAB, Parquet and robomimic files, formats that are only named, and named sources."""

import dataclasses
import gzip
import json
import shlex
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io

import ail
from ail.cli.main import main
from ail.demos.formats.rlds import write_rlds
from ail.demos.selection import digest
from ail.demos.sources import canonical
from tests.demos.slips import times
from tests.demos.test_readers import EPISODES, ends, save_imitation, save_minari
from tests.helpers import SHORT_RUN, assert_same_columns, flat

COLUMNS = flat(EPISODES)


def npy_folder(folder):
    for name, values in (COLUMNS | {"extra": np.zeros(3)}).items():
        np.save(folder / f"{name}.npy", values)
    return folder


def npy_beside(folder):
    for name, values in (COLUMNS | {"extra": np.zeros(3)}).items():
        np.save(folder / f"expert_{name}_v1.npy", values)
        np.save(folder / f"random_{name}_v1.npy", values[::-1])
    return folder / "expert_actions_v1.npy"


def mat(folder):
    scipy.io.savemat(folder / "a.mat", COLUMNS | {"extra": "text"})
    return folder / "a.mat"


def mat_structs(folder):
    cells = np.array([flat([episode]) for episode in EPISODES], object)
    scipy.io.savemat(folder / "a.mat", {"demos": cells, "extra": 1}, do_compression=True)
    return folder / "a.mat"


def mat_as_hdf5(folder):
    with h5py.File(folder / "a.mat", "w", userblock_size=512) as file:
        for name, values in (COLUMNS | {"extra": np.zeros(3)}).items():
            file[name] = values.reshape(len(values), -1).T
            file[name].attrs["MATLAB_class"] = "double"
    return folder / "a.mat"


def parquet_of_lists(folder):
    frame = pd.DataFrame({name: list(values) for name, values in COLUMNS.items()})
    frame.assign(extra="text").to_parquet(folder / "a")
    return folder / "a"


def feather_of_numbers(folder):
    frames = [
        pd.DataFrame(values).add_prefix(f"{name}_")
        if values.ndim > 1
        else pd.Series(values, name=name)
        for name, values in COLUMNS.items()
    ]
    pd.concat(frames, axis=1).assign(extra="text").to_feather(folder / "a")
    return folder / "a"


def robomimic(folder):
    with h5py.File(folder / "a.hdf5", "w") as file:
        file.create_group("data").attrs["env_args"] = "{}"
        for number, episode in zip((2, 9, 10), EPISODES, strict=True):
            group = file.create_group(f"data/demo_{number}")
            for name, seen in (
                ("obs", episode.observations[:-1]),
                ("next_obs", episode.observations[1:]),
            ):
                group[f"{name}/eef"], group[f"{name}/object"] = seen[:, :4], seen[:, 4:]
                group[f"{name}/extra"] = np.zeros((len(seen), 8, 8, 3), np.uint8)
            group["actions"], group["rewards"] = episode.actions, episode.rewards
            group["dones"] = np.arange(len(episode)) > len(episode) - 3
            group["states"] = np.zeros((len(episode), 7))
    return folder / "a.hdf5"


def dataset_dict(folder):
    (folder / "dataset_dict.json").write_text('{"splits": ["extra", "train"]}')
    (save_imitation(folder / "train") / "dataset_info.json").write_text("{}")
    return folder


@pytest.mark.parametrize(
    "save",
    [
        *(npy_folder, npy_beside, mat, mat_structs, mat_as_hdf5),
        *(parquet_of_lists, feather_of_numbers, robomimic, dataset_dict),
    ],
)
def test_a_format_is_read_and_what_is_left_out_is_named(save, tmp_path, caplog):
    episodes = ail.load_demos(save(tmp_path))
    assert digest(episodes) == digest(EPISODES)
    assert [e.total_reward for e in episodes] == pytest.approx([e.total_reward for e in EPISODES])
    assert any(
        "not used" in line and "extra" in line.split("not used")[1] for line in caplog.messages
    )


def test_lerobot(tmp_path, caplog):
    (data := tmp_path / "data/chunk-000").mkdir(parents=True)
    for number, episode in enumerate(EPISODES):
        columns = flat([episode])
        table = {
            "observation.state": columns["observations"][:, 4:].tolist(),
            "observation.environment_state": columns["observations"][:, :4].tolist(),
            "observation.images.top": [{"path": "a.mp4"}] * len(episode),
            "action": columns["actions"].tolist(),
            "episode_index": [number] * len(episode),
            "frame_index": times(columns),
            "next.reward": columns["rewards"],
            "next.done": columns["terminals"] | columns["timeouts"],
        }
        pq.write_table(pa.table(table), data / f"episode_{number:06}.parquet")
    episodes = ail.load_demos(tmp_path)
    assert ends(episodes) == ends(EPISODES)
    assert episodes[0].total_reward == pytest.approx(EPISODES[0].total_reward)
    np.testing.assert_array_equal(episodes[1].observations, EPISODES[1].observations[:-1])
    assert "not used: observation.images.top." in caplog.text


def zipped(path, name):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, "")


@pytest.mark.parametrize(
    ("save", "named"),
    [
        (lambda path: path.write_bytes(gzip.compress(b"obs\n1\n2")), "no tar archive"),
        (lambda path: path.write_text(json.dumps([{"obs": [1, 2]}])), "is JSON"),
        (
            lambda path: path.write_bytes(b"SQLite format 3\0\x10\0\0"),
            "in no format that ail knows",
        ),
        (lambda path: zipped(path, "[Content_Types].xml"), "Excel"),
        (lambda path: np.save(path, np.zeros((5, 2))), "a single NumPy array"),
        (lambda path: pq.write_table(pa.table({"obs": [[1], [1, 2]]}), path), "differ in shape"),
    ],
)
def test_a_sound_file_that_cannot_be_used_is_not_called_damaged(save, named, tmp_path):
    save(tmp_path / "x.npy")
    with pytest.raises(ail.InputError, match=named) as refusal:
        ail.load_demos(tmp_path / "x.npy")
    assert "damaged" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("save", [npy_beside, mat, mat_structs, parquet_of_lists])
def test_a_file_that_is_cut_short_says_so(save, tmp_path):
    path = save(tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ail.InputError, match=r"cut short|damaged"):
        ail.load_demos(path)


def test_marks_beside_an_episode_that_has_its_final_observation():
    items = [
        {"obs": e.observations, "actions": e.actions, "absorbing": flat([e])["terminals"]}
        for e in EPISODES
    ]
    assert digest(ail.load_demos(items)) == digest(EPISODES)


def test_a_mark_that_does_not_fit_is_named_or_refused(caplog):
    assert digest(ail.load_demos(COLUMNS | {"length": np.full(13, 0.5)})) == digest(EPISODES)
    assert "not used: lengths" in caplog.text
    with pytest.raises(ail.InputError, match="its episode_ends do not cut its 13 rows"):
        ail.load_demos({"obs": COLUMNS["observations"], "episode_ends": [3, 99]})


@pytest.mark.parametrize("unfinished", [1, 3])
@pytest.mark.parametrize("dest", ["b.npz", "b.csv", "b"])
def test_converting_keeps_a_last_step_without_a_successor(dest, unfinished, tmp_path):
    cut = [dataclasses.replace(e.part(0, len(e) - 1), terminated=e.terminated) for e in EPISODES]
    wanted = cut[:unfinished] + EPISODES[unfinished:]
    write_rlds(wanted, tmp_path / "a", "mine", None, "")
    assert main(["demos", "convert", f"{tmp_path}/a", f"{tmp_path}/{dest}"]) == 0
    found = ail.load_demos(tmp_path / dest)
    assert (digest(found), ends(found)) == (digest(wanted), ends(EPISODES))
    assert_same_columns(found[0].with_last_step(), EPISODES[0].with_last_step())


def test_tfds_dummy_observation_is_dropped_and_its_reward_kept(tmp_path):
    first = EPISODES[0]
    dummy = dataclasses.replace(
        first, observations=first.observations * np.float32([[1]] * 3 + [[0]])
    )
    write_rlds([dummy], tmp_path / "set", "d4rl_adroit_pen", "v0-human", "")
    (found,) = ail.load_demos(tmp_path / "set")
    np.testing.assert_array_equal(found.observations, first.observations[:-1])
    assert (found.terminated, found.total_reward) == (True, pytest.approx(first.total_reward))


def test_minari_by_its_id(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MINARI_DATASETS_PATH", raising=False)
    save_minari(tmp_path / ".minari/datasets/mine/a-v0", EPISODES, "hdf5")
    assert digest(ail.load_demos(canonical("minari:mine/a-v0"))) == digest(EPISODES)
    with pytest.raises(ail.InputError, match="It holds mine/a-v0"):
        ail.load_demos("minari:mine/a-v1")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / ".minari/datasets/mine"))
    assert len(ail.load_demos("minari:a-v0")) == 3


@pytest.mark.slow
def test_the_commands_that_make_demonstrations_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "--env", "Hopper-v5"]) == 2
    expert, record = (shlex.split(line)[1:] for line in capsys.readouterr().err.splitlines()[-2:])
    short = SHORT_RUN | {"steps": 200, "pretrain.steps": 0}
    assert main([*expert, *(f"--set={key}={value}" for key, value in short.items())]) == 0
    assert main(record) == 0
    assert main(["demos", "check", record[-1], "--env", "Hopper-v5"]) == 0
