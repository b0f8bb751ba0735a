"""RLDS datasets in TFDS directories, read and written without TensorFlow.

An episode of T transitions is T + 1 steps. The last holds a real observation and zero fillers, and
its `is_terminal` tells a termination from any other end. Where an episode's last action has no
successor, that step holds the action and its reward in place of fillers, and sets `is_unfinished`.
"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow_datasets as tfds
from tensorflow_datasets.core.example_parser import ExampleParserNp

from ail.data.episode import Episode
from ail.demos.checks import numbered
from ail.demos.formats.guards import reading
from ail.demos.formats.names import note_unused, training_split
from ail.demos.formats.tfrecord import read_records
from ail.errors import InputError
from ail.files import partial_path, writing

_SHARD = "parquet-00000-of-00001"
_UNFINISHED = "is_unfinished"
_OPTIONAL = ("action", "reward", _UNFINISHED)
_IMPLIED = ("is_first", "is_last", "discount")
_COLUMN = "data"  # TFDS keeps each serialised episode in this one Parquet column


def read_rlds(folder: Path) -> list[Episode]:
    """Return the episodes of a dataset's own folder, in the order stored."""
    with reading(folder):
        info = tfds.builder_from_directory(folder).info
    fields = _step_fields(info, folder)
    split = info.splits[training_split(list(info.splits), folder)]
    # Parsing a record whole is several times quicker than TFDS's own step-by-step decoding.
    serialised = info.features.get_serialized_info()["steps"]
    parser = ExampleParserNp({"steps": {name: serialised[name] for name in fields}})

    episodes: list[Episode] = []
    for name, length in zip(split.filenames, split.shard_lengths, strict=True):
        with reading(folder / name):
            records = _records(folder / name, info.file_format)
            parsed = [_decode(parser.parse_example(record)["steps"], fields) for record in records]
            if len(parsed) != length:
                raise ValueError(f"it holds {len(parsed)} of its {length} episodes")
        for steps in parsed:
            with numbered(folder, len(episodes)):
                episodes += _episode(steps, info.name)
    if not episodes:
        raise InputError(f"{folder} holds no episodes. Prepare the dataset again.")
    return episodes


def _episode(steps: dict[str, np.ndarray], dataset: str) -> list[Episode]:
    """Return the episode in some steps, unless they hold no transition."""
    terminated = bool(steps["is_terminal"][-1:].any())
    unfinished = _UNFINISHED in steps and steps[_UNFINISHED][-1:].any()
    if dataset.startswith("d4rl_"):
        # D4RL's files often lack final observations. TFDS then ends on the last action, or after a
        # termination adds an observation of zeros. In the MuJoCo sets it adds the file's last.
        dummy = terminated and not steps["observation"][-1].any()
        if dummy or dataset.startswith("d4rl_mujoco_"):
            steps = {name: values[:-1] for name, values in steps.items()}
        unfinished = "action" in steps and steps["action"][-1:].any()
    if len(steps["observation"]) == 1:
        return []  # a bare reset
    actions, rewards = steps.get("action"), steps.get("reward")
    episode = Episode(
        steps["observation"],
        None if actions is None else actions[:-1],
        None if rewards is None else rewards[:-1],
        terminated,
        (0.0 if rewards is None else float(rewards[-1])) if unfinished else None,
        actions[-1] if unfinished and actions is not None else None,
    )
    return [episode]


def write_rlds(
    episodes: Sequence[Episode], folder: Path, name: str, config: str | None, description: str
) -> None:
    """Create `folder` as version 1.0.0 of a TFDS dataset. It appears whole or not at all."""
    marked = any(episode.last_reward is not None for episode in episodes)
    step = {key: _tensor(column) for key, column in _encode(episodes[0], marked).items()}
    features = tfds.features.FeaturesDict({"steps": tfds.features.Dataset(step)})
    partial = partial_path(folder.absolute())
    identity = tfds.core.DatasetIdentity(
        name=name,
        config_name=config,
        version=tfds.core.Version("1.0.0"),
        data_dir=str(partial),
        module_name=__name__,
    )
    info = tfds.core.DatasetInfo(builder=identity, description=description, features=features)
    info.set_file_format("parquet")

    records = (features.serialize_example({"steps": _encode(e, marked)}) for e in episodes)
    with writing(folder):
        try:
            partial.mkdir(parents=True, exist_ok=True)
            size = _write_shard(partial / f"{name}-train.{_SHARD}", records)
            split = tfds.core.SplitInfo("train", [len(episodes)], num_bytes=size)
            info.set_splits(tfds.core.SplitDict([split]))
            info.write_to_directory(partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _write_shard(path: Path, records: Iterator[bytes]) -> int:
    """Write each record as it comes, and return their total size."""
    schema, size = pa.schema({_COLUMN: pa.binary()}), 0
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(path, schema, compression="zstd", **options) as shard:
        for record in records:
            shard.write_table(pa.table({_COLUMN: [record]}, schema))
            size += len(record)
    return size


def _step_fields(info: Any, folder: Path) -> dict[str, Any]:
    """Return the features of a step that an `Episode` is made from."""
    features = info.features
    has_steps = isinstance(features, tfds.features.FeaturesDict) and "steps" in features
    step = getattr(features["steps"], "feature", None) if has_steps else None
    present = dict(step.items()) if isinstance(step, tfds.features.FeaturesDict) else {}
    names = ["observation", "is_terminal", *(name for name in _OPTIONAL if name in present)]
    for name in names:
        if not isinstance(present.get(name), tfds.features.Tensor):
            raise InputError(
                f"{folder} has no array at steps/{name}. Give an RLDS dataset whose observations "
                "and actions are arrays."
            )
    besides = [f"steps/{name}" for name in present if name not in (*names, *_IMPLIED)]
    note_unused([*features.keys(), *besides], ["steps"], folder)
    return {name: present[name] for name in names}


def _records(shard: Path, file_format: Any) -> Iterator[bytes]:
    if file_format == tfds.core.FileFormat.PARQUET:
        with pq.ParquetFile(shard, page_checksum_verification=True) as file:
            for batch in file.iter_batches(batch_size=1, columns=[_COLUMN]):
                yield from batch.column(0).to_pylist()
    elif file_format == tfds.core.FileFormat.ARRAY_RECORD:
        from array_record.python.array_record_module import ArrayRecordReader  # not on Windows

        with contextlib.closing(ArrayRecordReader(str(shard))) as reader:
            yield from reader.read_all()
    else:
        yield from read_records(shard)


def _decode(steps: dict[str, np.ndarray], fields: dict[str, Any]) -> dict[str, np.ndarray]:
    """Turn the columns that are stored as a string of bytes a step into arrays of numbers."""
    return {
        name: np.array([fields[name].decode_example_np(row) for row in values])
        if values.dtype.kind in "OS"
        else values
        for name, values in steps.items()
    }


def _encode(episode: Episode, marked: bool) -> dict[str, np.ndarray]:
    def filled(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros_like(values[:1])])[: len(episode) + 1]

    time = np.arange(len(episode) + 1)
    discount = np.ones(len(episode), np.float32)
    discount[-1] = not episode.terminated
    return {
        "observation": episode.observations,
        **{name[:-1]: filled(values) for name, values in episode.with_last_step().items()},
        "discount": filled(discount),
        "is_first": time == 0,
        "is_last": time == len(episode),
        "is_terminal": (time == len(episode)) & episode.terminated,
        **({_UNFINISHED: (time == len(episode)) & (time < episode.played)} if marked else {}),
    }


def _tensor(column: np.ndarray) -> Any:
    # Stored as numbers, float64 would be rounded to float32 without a word.
    encoding = "none" if column.dtype in (np.float32, np.bool_) else "bytes"
    return tfds.features.Tensor(shape=column.shape[1:], dtype=column.dtype.type, encoding=encoding)
