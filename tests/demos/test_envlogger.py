import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ail
from ail.demos.formats.riegeli.blocks import to_varint
from ail.demos.formats.riegeli.container import read_records
from ail.envs.bodies import BODIES
from tests.demos.logs import chunk, container, records, simple_chunk, step, write_log
from tests.helpers import assert_same_columns, flat, make_episode

EPISODES = [make_episode(900, True), make_episode(1, seed=1), make_episode(700, seed=2)]
SEEN = np.zeros(2, np.float32)
FUZZ = settings(max_examples=int(os.environ.get("AIL_FUZZ_EXAMPLES", "300")))


@pytest.mark.parametrize("name", [*(f"locomotion/{task}_*" for task in BODIES), "envlogger/*"])
def test_real_logs_read_bit_for_bit(name, samples):
    (answer,) = samples.glob(f"{name}.npz")
    assert_same_columns(flat(ail.load_demos(answer.with_suffix(""))), dict(np.load(answer)))


@pytest.mark.parametrize("codec", [None, "brotli", "zstd", "snappy"])
def test_simple_chunks_over_several_blocks_files_and_logs(codec, tmp_path):
    write_log(tmp_path / "a/deep", records(EPISODES[:1]), records(EPISODES[1:2]), codec=codec)
    write_log(tmp_path / "b", records(EPISODES[2:]), codec=codec)
    assert_same_columns(flat(ail.load_demos(tmp_path)), flat(EPISODES))


def test_an_episode_with_no_last_step_is_not_terminated_and_a_bare_reset_no_episode(tmp_path):
    middle = step(1, SEEN, SEEN, 1.0, 0.0)
    write_log(tmp_path, [step(0, SEEN), middle, step(0, SEEN), step(0, SEEN), middle, middle])
    assert [(len(e), e.terminated) for e in ail.load_demos(tmp_path)] == [(1, False), (2, False)]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([], "no EnvLogger log with an episode"),
        ([step(1, SEEN, SEEN, 1.0, 1.0)], "does not begin with a first step"),
        ([step(0, None)], "observation is not an array"),
        ([step(7, SEEN)], "step type 7"),
        ([b"\xff"], "steps.riegeli is .* damaged"),
        ([step(0, SEEN), step(1, SEEN[:1], SEEN, 1.0, 1.0)], "same shape"),
        ([step(0, SEEN), step(1, SEEN * np.nan, SEEN, 1.0, 1.0)], "episode 0: .* NaN"),
        ([*records([make_episode(1), make_episode(1, sizes=(2, 3))])], "mixes"),
    ],
)
def test_a_bad_log_is_refused_by_name(steps, message, tmp_path):
    write_log(tmp_path, steps)
    with pytest.raises(ail.InputError, match=message):
        ail.load_demos(tmp_path)


def test_a_file_cut_between_chunks_is_caught_by_its_index(samples, tmp_path):
    log = shutil.copytree(
        samples / "envlogger/hopper_long", tmp_path / "log", copy_function=shutil.copyfile
    )
    steps = min(log.glob("*/steps.riegeli"))
    steps.write_bytes(container(simple_chunk(list(read_records(steps))[:50], None)))
    with pytest.raises(ail.InputError, match="cut short, at 50 of the 1668 steps"):
        ail.load_demos(log)


def transposed(tags, successors, count, transitions=b""):
    header = bytes([0, 0, len(tags), *tags, *successors, 0])
    return chunk(b"t", b"\0" + to_varint(len(header)) + header + transitions, count)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "ends in the middle"),
        (b"<html>" * 20, "not a Riegeli file"),
        (container(chunk(b"r", b"\0\0", 0, 2**40)), "past the limit"),
        (container(chunk(b"r", b"\0\0", 2**40)), "past the limit"),
        (container(chunk(b"r", b"b\x06" + to_varint(2**40))), "past the limit"),
        (container(bytes(8) + (2**40).to_bytes(8, "little") + bytes(24)), "past the limit"),
        (container(chunk(b"?", b"", 1)), "chunk type"),
        (container(transposed([0], [1], 0)), "never ends"),
        (container(transposed([3], [0], 9, b"\x04")), "leaves its states"),
    ],
)
def test_a_bad_container_is_refused_at_once(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        list(read_records(tmp_path / "file"))


def test_a_chunk_is_padded_to_its_record_count_and_other_chunks_are_skipped(tmp_path):
    empties = transposed([3], [0], 201, b"\x03" * 50).ljust(201, b"\0")
    content = container(chunk(b"m", b"notes"), empties, simple_chunk([b"end"], None))
    (tmp_path / "file").write_bytes(content)
    assert list(read_records(tmp_path / "file")) == [b""] * 201 + [b"end"]


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    """A log to overwrite, and sound contents to damage: simple, and real transposed if at hand."""
    log = tmp_path_factory.mktemp("fuzzed")
    write_log(log, [])
    values = list(records([make_episode(3, True), make_episode(2, seed=1)]))
    seeds = [container(simple_chunk(values, codec)) for codec in (None, "zstd", "snappy")]
    return log, seeds


def check_damaged(log, seeds, data):
    """Damage may change a value unseen, but no record is lost or invented in silence."""
    path, content = log / "20220/steps.riegeli", bytearray(data.draw(st.sampled_from(seeds)))
    path.write_bytes(content)
    written = len(list(read_records(path)))
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(
            st.integers(64, min(len(content), data.draw(st.sampled_from([400, 9999]))))
        )
        content[place : place + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    path.write_bytes(content)
    try:
        episodes = ail.load_demos(log)
    except ail.InputError as error:
        assert str(log) in str(error)  # noqa: PT017
    else:
        assert len(list(read_records(path))) == written
        assert sum(len(episode.observations) for episode in episodes) <= written


@FUZZ
@given(data=st.data())
def test_damage_to_simple_chunks_never_escapes_as_another_error(fuzzed, data):
    check_damaged(*fuzzed, data)


@pytest.fixture(scope="module")
def real_transposed(samples):
    """A real chunk as it is, and with its compression taken off so that damage gets past it."""
    from ail.demos.formats.riegeli.blocks import Cursor, decompress

    content = next(samples.glob("locomotion/hopper_*/*/steps.riegeli")).read_bytes()
    size, count, decoded = (
        int.from_bytes(content[a:b], "little") for a, b in [(72, 80), (89, 96), (96, 104)]
    )
    data = Cursor(content[105 : 104 + size])
    header = Cursor(decompress(data.take(data.varint()), "brotli"))
    counts = header.varints(2)
    buckets = [decompress(data.take(size), "brotli") for size in header.varints(counts[0])]
    plain = b"".join(map(to_varint, [*counts, *map(len, buckets)])) + header.rest()
    body = b"".join(
        [b"\0", to_varint(len(plain)), plain, *buckets, decompress(data.rest(), "brotli")]
    )
    return [content, container(chunk(b"t", body, count, decoded))]


def test_an_uncompressed_transposed_chunk(real_transposed, tmp_path):
    for name, content in zip("ab", real_transposed, strict=True):
        (tmp_path / name).write_bytes(content)
    plain = list(read_records(tmp_path / "b"))
    assert plain
    assert plain == list(read_records(tmp_path / "a"))[: len(plain)]


@FUZZ
@given(data=st.data())
def test_damage_to_transposed_chunks_never_escapes_as_another_error(fuzzed, real_transposed, data):
    check_damaged(fuzzed[0], real_transposed, data)


ORACLE = """
import sys
import numpy as np
np.unicode_, np.string_ = np.str_, np.bytes_
import dm_env, envlogger
from envlogger.backends.riegeli_backend_writer import RiegeliBackendWriter

folder, options, dtype = sys.argv[1:]
random = np.random.default_rng(0)
def draw(*shape):
    values = random.normal(size=shape) * 10.0 ** random.integers(0, 5)
    return (values.astype(np.int64) if "int" in dtype else values).astype(dtype)
writer = RiegeliBackendWriter(folder, max_episodes_per_file=3, writer_options=options)
for episode, length in enumerate([1, 700, 30, 5, 400]):
    writer.record_step(envlogger.StepData(dm_env.restart(draw(4, 3)), None, {"a": "b"}), True)
    for t in range(length):
        end = dm_env.termination if episode % 2 else dm_env.truncation
        timestep = (end if t == length - 1 else dm_env.transition)(np.float32(t), draw(4, 3))
        writer.record_step(envlogger.StepData(timestep, draw(2), [t, 2**40]), False)
writer.close()
with envlogger.Reader(folder) as reader:
    pairs = [(a, b) for steps in map(list, reader.episodes) for a, b in zip(steps, steps[1:])]
np.savez(
    folder + "/answer.npz",
    observations=[a.timestep.observation for a, b in pairs],
    next_observations=[b.timestep.observation for a, b in pairs],
    actions=[b.action for a, b in pairs],
    rewards=[b.timestep.reward for a, b in pairs],
    terminals=[b.timestep.last() and b.timestep.discount == 0 for a, b in pairs],
    timeouts=[b.timestep.last() and b.timestep.discount != 0 for a, b in pairs],
)
"""


@pytest.mark.parametrize("layout", ["transpose,bucket_fraction:0.2", "transpose:false"])
@pytest.mark.parametrize(
    ("codec", "dtype"),
    [
        ("brotli", "float32"),
        ("zstd", "float64"),
        ("snappy", "int64"),
        ("uncompressed", "int16"),
        ("brotli", "uint8"),
    ],
)
def test_agrees_with_envlogger_itself(layout, codec, dtype, tmp_path):
    python = os.environ.get("AIL_ENVLOGGER_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import envlogger"], capture_output=True).returncode:
        pytest.skip("envlogger is not installed here or for AIL_ENVLOGGER_PYTHON")
    subprocess.check_call(
        [python, "-c", ORACLE, tmp_path, f"{layout},{codec},chunk_size:40K", dtype]
    )
    assert_same_columns(flat(ail.load_demos(tmp_path)), dict(np.load(tmp_path / "answer.npz")))
