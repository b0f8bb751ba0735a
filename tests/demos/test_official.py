"""The whole path from a server to the cache, against a server of our own on loopback."""

import hashlib
import http.server
import io
import shutil
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
import zarr

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.demos import download
from ail.demos.formats.rlds import write_rlds
from ail.envs.bodies import BODIES
from ail.tasks import TASKS, Download, Source, Task, families
from ail.training.setup import Preparer
from tests.demos import slips
from tests.demos.logs import records, write_log
from tests.helpers import assert_same_columns, contents, flat, make_episode


def config_of(task):
    return TASKS[task].sources["official"].download.file.removesuffix(".tar.gz")


def declared(family):
    sources = (s for t in TASKS.values() if t.family == family for s in t.sources.values())
    files = (s.download for s in sources if s.download and not s.download.by_content)
    return {(file.url, str(file.size), file.sha256) for file in files}


CONFIG = config_of("hopper")
EPISODES = [make_episode(200, seed % 2 == 0, seed) for seed in range(12)]


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers with the server's next fault, then soundly once there are none left."""

    def do_GET(self):
        server = self.server
        server.ranges.append(self.headers["Range"])
        server.paths.append(self.path)
        server.gate.wait(120)
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            self.send_error(fault)
            return
        resumes = self.headers["Range"] and fault != "no ranges"
        body = server.content[int(self.headers["Range"][6:-1]) if resumes else 0 :]
        body = {"html": b"<html>", "wrong": bytes(len(body)), "long": body * 2}.get(fault, body)
        self.send_response(206 if resumes else 200)
        self.send_header("Content-Type", "text/html" if fault == "html" else "application/x-tar")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:10_000] if fault == "drop" else body)

    def log_message(self, *_):
        pass


def pack(folder, name="log", mode="w", extra=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        archive.add(folder, name)
        if extra:
            archive.addfile(extra)
    return buffer.getvalue()


@pytest.fixture
def log(tmp_path):
    write_log(tmp_path / "log", records(EPISODES))
    return tmp_path / "log"


@pytest.fixture
def server(log, tmp_path, monkeypatch):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.faults, server.ranges, server.paths, server.gate = [], [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/data"
    server.gate.set()

    def publish(content, task="hopper", source="official"):
        server.content = content
        facts = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        known = TASKS[task].sources[source]
        served = known._replace(download=known.download._replace(**facts))
        monkeypatch.setitem(TASKS[task].sources, source, served)

    server.publish = publish
    publish(pack(log))
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("AIL_MIRROR", server.url)
    monkeypatch.setenv("AIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "theirs"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def assert_loads(source="official"):
    assert_same_columns(flat(ail.load_demos(source, "hopper")), flat(EPISODES))


def assert_refused(message, tmp_path, capsys):
    assert main(["demos", "info", "official", "--env", "hopper"]) == 2
    error = capsys.readouterr().err.splitlines()[-1]
    assert message in error
    assert not list((tmp_path / "cache").glob("[!.]*"))
    return error


def test_the_catalogue_is_the_published_one(samples):
    lines = (samples / "locomotion/checksums.tsv").read_text().splitlines()
    assert {tuple(line.split("\t")[:3]) for line in lines} == declared("locomotion")


@pytest.mark.parametrize(("name", "mode"), [(".", "w"), ("a", "w:gz"), ("a/b/c", "w")])
@pytest.mark.parametrize("task", BODIES)
def test_the_studys_recordings_arrive_bit_for_bit(task, name, mode, server, samples):
    folder = samples / "locomotion" / config_of(task)
    server.publish(pack(folder, name, mode), task)
    assert_same_columns(flat(ail.load_demos("official", task)), dict(np.load(f"{folder}.npz")))
    assert server.paths == [f"/data/{folder.name}.tar.gz"]


def test_it_is_fetched_once_and_kept_under_its_official_name(server, tmp_path):
    assert_loads()
    assert_loads()
    assert_loads(f"tfds:locomotion/{CONFIG}")
    assert len(server.paths) == 1
    assert not list(tmp_path.rglob("*.tar.gz*"))
    name, cache = f"locomotion/{CONFIG}:1.0.0", tmp_path / "cache"
    assert len(tfds.data_source(name, split="train", data_dir=cache, download=False)) == 12


def test_a_run_takes_the_studys_selection_and_its_mirror_from_a_setting(server, monkeypatch):
    monkeypatch.setenv("AIL_MIRROR", server.url + "/other")
    changes = {"demos.source": "official", "demos.mirror": server.url}
    demos = Preparer()(build_config("hopper", "fast", [changes])).config.demos
    assert (demos.source, demos.trajectories, demos.stride) == ("official", 11, 20)
    assert server.paths == [f"/data/{CONFIG}.tar.gz"]


def test_the_users_own_copy_is_used_and_left_alone(server, tmp_path):
    folder = tmp_path / "theirs/locomotion" / CONFIG / "1.0.0"
    write_rlds(EPISODES, folder, "locomotion", CONFIG, "")
    before = contents(tmp_path)
    assert_loads()
    assert (contents(tmp_path), server.paths) == (before, [])


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["drop"] * 6, [0, *range(10_000, 70_000, 10_000)]),
        ([500, 503, 429], [0, 0, 0, 0]),
        (["drop", "no ranges"], [0, 10_000]),
        (["drop", "wrong"], [0, 10_000, 0]),
        (["drop", 416], [0, 10_000, 0]),
    ],
)
def test_passing_faults_end_in_a_retry(faults, starts, server):
    server.faults = faults
    assert_loads()
    assert server.ranges == [f"bytes={start}-" if start else None for start in starts]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([404], "answered 404"),
        ([500] * 4, "answered 500"),
        (["drop", *[500] * 3], "answered 500"),
        (["wrong"], "SHA-256"),
        (["long"], "larger than the published"),
        (["html"], "page of HTML"),
    ],
)
def test_lasting_faults_end_in_a_message_and_spoil_nothing(
    faults, message, server, tmp_path, capsys
):
    server.faults = list(faults)
    assert_refused(message, tmp_path, capsys)
    assert len(server.paths) == len(faults)
    assert_loads()


def test_with_no_network_the_message_names_the_address_and_the_bundle(server, tmp_path, capsys):
    server.shutdown()
    server.server_close()
    error = assert_refused(
        f"{server.url}/{CONFIG}.tar.gz: there is no connection", tmp_path, capsys
    )
    assert "--demos bundled" in error


@pytest.mark.parametrize("kind", ["relative", "absolute", "link"])
def test_a_member_that_points_outside_is_refused(kind, server, log, tmp_path, capsys):
    outside = tmp_path / "outside/steps.riegeli"
    names = {"relative": f"../..{outside}", "absolute": str(outside), "link": "log/link"}
    member = tarfile.TarInfo(names[kind])
    if kind == "link":
        member.type, member.linkname = tarfile.SYMTYPE, str(outside)
    server.publish(pack(log, extra=member))
    assert_refused("points outside the folder", tmp_path, capsys)
    assert not outside.parent.exists()


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_fetched_by_hand_works_unless_cut_short(mode, log, tmp_path):
    content, path = pack(log, mode=mode), tmp_path / "any name"
    path.write_bytes(content)
    assert_loads(path)
    for size in (512, 5000, len(content.rstrip(b"\0")) - 2):
        path.write_bytes(content[:size])
        with pytest.raises(ail.InputError, match="any name is cut short"):
            ail.load_demos(path)


def test_two_processes_share_one_download(server):
    script = f"""
import ail, filelock
from ail.tasks import TASKS, Download, Source
TASKS["hopper"].sources["official"] = {TASKS["hopper"].sources["official"]!r}
enter = filelock.FileLock.__enter__
filelock.FileLock.__enter__ = lambda lock: print("at the lock", flush=True) or enter(lock)
print(len(ail.load_demos("official", "hopper")))
"""
    server.gate.clear()
    command = [sys.executable, "-c", script]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    arrived = [process.stdout.readline() for process in processes]
    server.gate.set()
    assert arrived == ["at the lock\n"] * 2
    assert [process.communicate()[0] for process in processes] == ["12\n"] * 2
    assert len(server.paths) == 1


def test_any_prepared_dataset_by_name_and_version(server, tmp_path):
    for version, count in (("1.9.0", 1), ("1.10.0", 2)):
        write_rlds(EPISODES[:count], tmp_path / "theirs/mine/v2-good" / version, "mine", "a", "")
    assert len(ail.load_demos("tfds:mine/v2-good")) == 2
    assert len(ail.load_demos("tfds:mine/v2-good:1.9.0")) == 1
    with pytest.raises(ail.InputError, match=r"not prepared in .*theirs"):
        ail.load_demos("tfds:mine/other")
    with pytest.raises(ail.InputError, match="not of the form"):
        ail.load_demos("tfds:../mine")


def test_adroits_files_are_the_published_ones_and_are_fetched_once(server, samples):
    tables = (path.read_text() for path in samples.glob("d4rl/*.tsv"))
    published = {tuple(line.split("\t")[:3]) for text in tables for line in text.splitlines()}
    assert published >= declared("adroit")
    content = (samples / "d4rl/door-human-v1.hdf5").read_bytes()
    server.publish(content, "door", "official-human")
    for source, env in (("official-human", "door"), ("official", "door-human")):
        assert [episode.played for episode in ail.load_demos(source, env)] == [300, 300]
    assert server.paths == ["/data/door-human-v1.hdf5"]


def chase(name, /, noise=0.0):
    """The simulator of a task that the test below makes up."""
    return slips.Point(noise, endless=True)


def test_a_new_task_is_one_declaration_and_its_simulator(server, tmp_path, monkeypatch):
    episodes = [episode.part(0, 40) for episode in slips.played("endless")[1]]
    np.savez(tmp_path / "people.npz", **flat(episodes))
    people = Source(Download("http://127.0.0.1", "people.npz", 0, ""), trajectories=3, stride=2)
    task = Task(
        family="games",
        simulator=f"{__name__}:chase",
        sources={"official": people},
        time_limit=40,
        score_ends=(-100, 100),
    )
    monkeypatch.setitem(TASKS, "chase", task)
    server.publish((tmp_path / "people.npz").read_bytes(), "chase")

    assert main(["demos", "check", "official", "--env", "Chase"]) == 0
    with pytest.raises(ail.InputError, match="no bundled demonstrations for chase"):
        ail.load_demos("bundled", "chase")
    settings = {"pretrain.steps": 5, "eval.episodes": 2}
    result = ail.run("chase", demos="official", steps=0, out=tmp_path / "run", settings=settings)
    assert result.final_score == pytest.approx((result.final_return + 100) / 200)
    row = ail.load_results(tmp_path / "run").iloc[0]
    assert (row["env"], row["demos.trajectories"], row["demos.stride"]) == ("chase", 3, 2)
    assert ail.load_policy(result.directory).make_env().time_limit == 40
    assert (server.paths, families()["games"]) == (["/data/people.npz"], ("chase",))


def pusht_archive(samples, folder, shift=0):
    """Return an archive laid out as the published one is said to be."""
    arrays = np.load(samples / "pusht/pusht_cchi_v7_state.npz")
    root = zarr.open_group(folder / "pusht/pusht_cchi_v7_replay.zarr", mode="w", zarr_format=2)
    for name, values in arrays.items():
        values.flat[0] += shift * (name == "state")
        root.create_array(f"{'meta' if name == 'episode_ends' else 'data'}/{name}", data=values)
    root.create_array("data/img", shape=(25_650, 96, 96, 3), dtype="f4")
    return Path(shutil.make_archive(folder / "pusht", "zip", folder, "pusht")).read_bytes()


def test_peoples_push_t_is_the_default_and_is_fetched_once(server, samples, tmp_path, caplog):
    server.content, server.faults = pusht_archive(samples, tmp_path), ["drop"]
    for _ in range(2):
        setup = Preparer()(build_config("pusht", "bc", {}, {}))
        assert sum(len(times) for _, times in setup.chosen) == 25_650 - 206
    assert (server.paths, server.ranges) == (["/data/pusht.zip"] * 2, [None, "bytes=10000-"])
    assert [record.message[:8] for record in caplog.records] == ["fetching"]


def test_other_numbers_are_refused_whether_fetched_or_put_there(server, samples, tmp_path):
    server.content = pusht_archive(samples, tmp_path, shift=1)
    kept = tmp_path / "cache/pusht/pusht.zip"
    with pytest.raises(
        ail.InputError, match=f"content is not the published one.*save it as {kept}"
    ):
        ail.load_demos(env="pusht")
    assert not list(kept.parent.glob("*pusht.zip*"))
    kept.write_bytes(server.content)
    with pytest.raises(ail.InputError, match="does not hold the episodes"):
        ail.load_demos(env="pusht")
    assert len(ail.load_demos(kept, "pusht")) == 206


def test_peoples_door_is_the_default_and_is_used_whole(server, samples):
    server.content = (samples / "minari/D4RL/door/human-v2/data/main_data.hdf5").read_bytes()
    config, chosen, _ = Preparer().resolve(build_config("door-human", "bc", {}, {}))
    assert (len(chosen), sum(len(times) for _, times in chosen)) == (25, 6729)
    assert (config.time_limit, server.paths) == (300, ["/data/main_data.hdf5"])
    with pytest.raises(ail.InputError, match="no expert is bundled"):
        ail.load_policy("bundled", env="door-human")
