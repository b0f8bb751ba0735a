import dataclasses
import itertools
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ail
from ail.cli.main import main
from ail.demos.formats.rlds import write_rlds
from ail.envs.bodies import BODIES
from tests.helpers import assert_same_columns, flat, make_episode

EPISODES = [make_episode(6, True, seed=1), make_episode(4, seed=2), make_episode(1, True, seed=3)]


def saved(tmp_path, **changes):
    columns = {**flat(EPISODES), **changes}
    np.savez(tmp_path / "demos.npz", **{k: v for k, v in columns.items() if v is not None})
    return tmp_path / "demos.npz"


def hopper_shards(samples, kind):
    return next((samples / "tfds" / kind / "locomotion").glob("hopper_*"))


@pytest.mark.parametrize(
    ("kind", "task"), [*(("tfrecord", task) for task in BODIES), ("array_record", "hopper")]
)
def test_the_studys_prepared_datasets_read_bit_for_bit(kind, task, samples):
    (folder,) = (samples / "tfds" / kind / "locomotion").glob(f"{task}_*")
    answer = dict(np.load(samples / "locomotion" / f"{folder.name}.npz"))
    episodes = ail.load_demos(folder, env=task)
    episodes.sort(key=lambda e: not np.array_equal(e.actions[0], answer["actions"][0]))
    assert_same_columns(flat(episodes), answer)
    assert "tensorflow" not in sys.modules


def test_a_real_archive_tells_terminations_from_time_limits(samples):
    episodes = ail.load_demos(samples / "envlogger/hopper_long.npz")
    ends = [(len(episode), episode.terminated) for episode in episodes]
    assert ends == [(374, True), (291, True), (1000, False), (308, True)]


def test_actions_out_of_bounds_are_kept_with_a_notice(samples, caplog):
    episodes = ail.load_demos(samples / "berkeley/Hopper-v4.npz", env="hopper")
    assert episodes[0].actions.max() > 1
    assert "outside hopper's bounds" in caplog.text


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=5))
def test_any_episodes_come_back_from_a_flat_archive(tmp_path_factory, ends):
    episodes = [make_episode(*end, seed=seed) for seed, end in enumerate(ends)]
    path = tmp_path_factory.mktemp("flat") / "demos.npz"
    np.savez(path, **flat(episodes))
    assert_same_columns(flat(ail.load_demos(path)), flat(episodes))


def test_an_unflagged_end_is_found_by_the_jump_in_observations(tmp_path):
    assert_same_columns(flat(ail.load_demos(saved(tmp_path, timeouts=None))), flat(EPISODES))


def test_flags_as_floats_and_rewards_as_a_column(tmp_path):
    columns = flat(EPISODES)
    path = saved(
        tmp_path, terminals=1.0 * columns["terminals"], rewards=columns["rewards"][:, None]
    )
    assert_same_columns(flat(ail.load_demos(path)), columns)


def test_without_successors_each_episode_loses_its_last_action(tmp_path, caplog):
    path = saved(tmp_path, next_observations=None, rewards=None)
    episodes = ail.load_demos(path)
    assert [(len(e), e.terminated, e.rewards) for e in episodes] == [
        (5, True, None),
        (3, False, None),
    ]
    np.testing.assert_array_equal(episodes[1].observations, EPISODES[1].observations[:-1])
    assert "no next_observations" in caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observations": None}, "lacks observations"),
        ({"actions": np.zeros((10, 3))}, r"shape \(11, 11\) but actions \(10, 3\)"),
        ({"actions": np.zeros((11, 4))}, r"actions of shape \(4,\), but hopper has"),
        ({"next_observations": np.zeros((11, 10))}, r"but next_observations \(11, 10\)"),
        ({"rewards": np.r_[np.zeros(7), np.nan, np.zeros(3)]}, "rewards hold NaN.* row 7"),
        ({"actions": np.full((11, 3), 1e300)}, "episode 0: its actions hold NaN or infinite"),
        ({"rewards": np.zeros((11, 2))}, "not one value a row"),
        ({"terminals": np.full(11, 0.99)}, "other than 0 and 1"),
        ({"actions": np.full((11, 3), "a")}, "actions are of type"),
        ({"actions": np.full((11, 3), None)}, "its array 'actions' is a pickle"),
        ({"observations": np.zeros((0, 11))}, "no rows"),
    ],
)
def test_a_bad_archive_is_refused_by_name(changes, message, tmp_path):
    with pytest.raises(ail.InputError, match=message):
        ail.load_demos(saved(tmp_path, **changes), env="hopper")


@given(data=st.data())
def test_a_damaged_archive_is_refused_or_read_right(tmp_path_factory, data):
    path = saved(tmp_path_factory.mktemp("damaged"))
    content = bytearray(path.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= 0xFF
    path.write_bytes(content)
    try:
        episodes = ail.load_demos(path)
    except ail.InputError:
        return
    np.testing.assert_array_equal(episodes[0].actions[:5], EPISODES[0].actions[:5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rlds_keeps_every_bit(dtype, tmp_path):
    episodes = [make_episode(5, True, dtype=dtype), make_episode(1, seed=1, dtype=dtype)]
    write_rlds(episodes, tmp_path / "set", "mine", "hopper", "")
    assert_same_columns(flat(ail.load_demos(tmp_path / "set")), flat(episodes))


def test_rlds_without_rewards(tmp_path):
    write_rlds([dataclasses.replace(EPISODES[0], rewards=None)], tmp_path / "set", "mine", "a", "")
    assert ail.load_demos(tmp_path / "set")[0].rewards is None


def test_tfds_itself_reads_what_we_write_as_rlds(tmp_path):
    import tensorflow_datasets as tfds

    write_rlds([make_episode(2, True), make_episode(2)], tmp_path / "set", "mine", "hopper", "")
    source = tfds.builder_from_directory(tmp_path / "set").as_data_source("train")
    names = ("is_first", "is_last", "is_terminal", "discount")
    terminated, limit = (
        [[step[name] for name in names] for step in source[i]["steps"]] for i in (0, 1)
    )
    assert terminated == [[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]]
    assert limit == [[1, 0, 0, 1], [0, 0, 0, 1], [0, 1, 0, 0]]


@pytest.mark.parametrize("kind", ["tfrecord", "array_record", "parquet"])
@pytest.mark.parametrize("damage", ["cut", "emptied", "flipped", "missing"])
def test_a_damaged_shard_is_refused_by_name(kind, damage, tmp_path, request):
    folder = tmp_path / "set"
    if kind == "parquet":
        write_rlds(EPISODES, folder, "mine", "hopper", "")
    else:
        source = hopper_shards(request.getfixturevalue("samples"), kind) / "1.0.0"
        folder.mkdir()
        for path in source.iterdir():
            shutil.copyfile(path, folder / path.name)
    (shard,) = folder.glob("*-of-*")
    content = shard.read_bytes()
    shard.unlink()
    flipped = content[:400] + bytes([content[400] ^ 1]) + content[401:]
    if damage != "missing":
        shard.write_bytes({"cut": content[:1000], "emptied": b"", "flipped": flipped}[damage])
    with pytest.raises(ail.InputError, match=f"{shard.name} is missing, cut short or damaged"):
        ail.load_demos(folder)


def test_a_folder_must_hold_exactly_one_dataset(tmp_path):
    with pytest.raises(ail.InputError, match="is empty"):
        ail.load_demos(tmp_path)
    write_rlds(EPISODES, tmp_path / "mine/a/1.0.0", "mine", "a", "")
    assert len(ail.load_demos(tmp_path)) == 3
    write_rlds(EPISODES, tmp_path / "mine/b/1.0.0", "mine", "b", "")
    with pytest.raises(ail.InputError, match=r"several datasets.*mine/a/1.0.0, mine/b/1.0.0"):
        ail.load_demos(tmp_path)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f8", "int64", "uint8"])
def test_converting_there_and_back_loses_nothing(dtype, tmp_path):
    columns = flat(EPISODES)
    for name in ("observations", "next_observations", "actions", "rewards"):
        columns[name] = np.abs(columns[name].astype(float) * np.pi).astype(dtype)
    for name in ("observations", "next_observations"):
        columns[name] = columns[name][:, :10].reshape(-1, 2, 5)
    paths = [saved(tmp_path, **columns), tmp_path / "new/rlds", tmp_path / "newer/back.npz"]
    for source, dest in itertools.pairwise(paths):
        assert main(["demos", "convert", str(source), str(dest)]) == 0
    wanted = {name: column.astype(column.dtype.name) for name, column in columns.items()}
    assert_same_columns(dict(np.load(paths[-1])), wanted)


def test_d4rls_false_last_observation_is_dropped(tmp_path):
    write_rlds(EPISODES, tmp_path / "set", "d4rl_mujoco_hopper", "v2-expert", "")
    episodes = ail.load_demos(tmp_path / "set")
    assert [(len(episode), episode.terminated) for episode in episodes] == [(5, True), (3, False)]
    np.testing.assert_array_equal(episodes[0].observations, EPISODES[0].observations[:-1])
