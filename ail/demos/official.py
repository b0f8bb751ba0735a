"""Fetch one of the study's datasets, once: as TFDS would have prepared it, or as D4RL's file."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np

from ail.data.episode import Episode
from ail.demos.catalogue import (
    ADDRESS,
    ADROIT,
    ADROIT_ADDRESS,
    DATASET,
    PUBLISHED,
    VERSION,
    cache_dir,
    find_prepared,
)
from ail.demos.download import DownloadError, Remote, download
from ail.demos.formats.rlds import write_rlds
from ail.demos.formats.tar import read_tar
from ail.errors import InputError
from ail.files import writing

log = logging.getLogger(__name__)


def official_dataset(task: str, mirror: str | None) -> Path:
    """Return the folder of the study's dataset for `task`, fetching it if it is nowhere yet."""
    config, size, sha256 = PUBLISHED[task]
    if found := find_prepared(f"{DATASET}/{config}", VERSION):
        return found
    remote = Remote(f"{_base(mirror, ADDRESS)}/{config}.tar.gz", size, sha256)
    folder = cache_dir() / DATASET / config / VERSION
    archive = cache_dir() / ".downloads" / f"{config}.tar.gz"
    with _alone(archive.with_name(f"{config}.lock")):
        if not folder.exists():  # else another process fetched it while this one waited
            _fetch(remote, archive, " `--demos bundled` needs no network.")
            episodes = [_in_float32(episode) for episode in read_tar(archive)]
            description = f"The SAC expert of Orsini et al. (2021) on {task}, from {ADDRESS}."
            write_rlds(episodes, folder, DATASET, config, description)
            archive.unlink()
    return folder


def adroit_file(name: str, mirror: str | None) -> Path:
    """Return one of D4RL's Adroit files, fetching it if it is not in the cache."""
    path = cache_dir() / "d4rl" / f"{name}-v1.hdf5"
    if not path.exists():
        remote = Remote(f"{_base(mirror, ADROIT_ADDRESS)}/{path.name}", *ADROIT[name])
        with _alone(path.with_name(f".{name}.lock")):
            if not path.exists():
                _fetch(remote, path)
    return path


def _base(mirror: str | None, usual: str) -> str:
    base = (mirror or os.environ.get("AIL_MIRROR") or usual).rstrip("/")
    if not base.startswith(("http://", "https://")):
        raise InputError(f"the mirror '{base}' must start with http:// or https://.")
    return base


@contextlib.contextmanager
def _alone(lock: Path) -> Iterator[None]:
    with writing(lock.parent):
        lock.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock):
            yield


def _fetch(remote: Remote, archive: Path, hint: str = "") -> None:
    log.warning("fetching %s (%.1f MiB) into %s.", remote.url, remote.size / 2**20, cache_dir())
    try:
        download(remote, archive)
    except DownloadError as error:
        raise InputError(
            f"cannot download {remote.url}: {error}. Try again, name a mirror in demos.mirror, or "
            f"fetch the file by hand and give its path.{hint}"
        ) from None


def _in_float32(episode: Episode) -> Episode:
    """Return an episode in the type that TFDS's own builder stores."""
    columns = (episode.observations, episode.actions, episode.rewards)
    observations, actions, rewards = (np.asarray(column, np.float32) for column in columns)
    return Episode(observations, actions, rewards, episode.terminated)
