"""Zarr stores, as folders and in zip archives."""

import json
import shutil

import numpy as np
import pytest
import zarr

import ail
from tests.helpers import assert_same_columns, flat, make_episode

EPISODES = [make_episode(20 + seed, seed == 1, seed) for seed in range(3)]


def stored(path, arrays, version=2):
    root = zarr.open_group(path, mode="w", zarr_format=version)
    for name, values in arrays.items():
        root.create_array(name, data=values, chunks=(16, *values.shape[1:]))
    return path


def described(array, **changes):
    file = array / ".zarray"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_reads_alike_as_a_folder_inside_one_and_zipped(version, tmp_path):
    columns = {f"data/{name}": values for name, values in flat(EPISODES).items()}
    store = stored(tmp_path / "outer/set.zarr", columns, version)
    bare = shutil.make_archive(tmp_path / "bare", "zip", store)
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, "outer")
    for path in (store, store.parent, bare, nested):
        assert_same_columns(flat(ail.load_demos(path)), flat(EPISODES))


def test_episodes_may_be_groups_and_pictures_are_never_opened(tmp_path, caplog):
    arrays = {}
    for number, episode in zip((2, 9, 10), EPISODES, strict=True):
        arrays[f"episode_{number}/obs/state"] = episode.observations
        arrays[f"episode_{number}/obs/camera"] = np.ones((len(episode) + 1, 16, 16, 3), "u1")
        arrays[f"episode_{number}/action"] = episode.actions
    store = stored(tmp_path / "set", arrays)
    described(store / "episode_2/obs/camera", compressor={"id": "imagecodecs_jpeg2k"})
    for found, wanted in zip(ail.load_demos(store), EPISODES, strict=True):
        np.testing.assert_array_equal(found.observations, wanted.observations)
    assert "not used: obs/camera" in caplog.text


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda array: described(array, compressor={"id": "pickle"}), "is a pickle"),
        (lambda array: described(array, dtype="|O", filters=[{"id": "json2"}]), "stored as json2"),
        (lambda array: described(array, shape=[10**12, 11]), "claims to hold"),
        (lambda array: described(array, chunks=[10**12, 11]), "claims to hold"),
        (lambda array: (array / "1.0").unlink(), "lacks some of its chunks"),
        (lambda array: (array / "1.0").write_bytes(b"short"), "damaged"),
        (lambda array: (array / ".zarray").write_text("{"), "damaged"),
        (shutil.rmtree, "lacks observations"),
    ],
)
def test_a_store_that_is_unsafe_or_damaged_is_refused(spoil, message, tmp_path):
    spoil(stored(tmp_path / "set", flat(EPISODES)) / "observations")
    with pytest.raises(ail.InputError, match=message):
        ail.load_demos(tmp_path / "set")


def test_an_archive_of_two_stores_names_them(tmp_path):
    for name in "ab":
        stored(tmp_path / "sets" / name, flat(EPISODES))
    with pytest.raises(ail.InputError, match="needs one Zarr store, and holds a, b"):
        ail.load_demos(shutil.make_archive(tmp_path / "two", "zip", tmp_path / "sets"))
