"""Fetch one of the study's datasets, once, and keep it as TFDS would have prepared it."""

import logging
import os
from pathlib import Path

import filelock
import numpy as np

from ail.data.episode import Episode
from ail.demos.catalogue import ADDRESS, DATASET, PUBLISHED, VERSION, cache_dir, find_prepared
from ail.demos.download import DownloadError, Remote, download
from ail.demos.rlds import write_rlds
from ail.demos.tar import read_tar
from ail.errors import InputError
from ail.files import writing

log = logging.getLogger(__name__)


def official_dataset(task: str, mirror: str | None) -> Path:
    """Return the folder of the study's dataset for `task`, fetching it if it is nowhere yet."""
    config, size, sha256 = PUBLISHED[task]
    if found := find_prepared(f"{DATASET}/{config}", VERSION):
        return found
    base = (mirror or os.environ.get("AIL_MIRROR") or ADDRESS).rstrip("/")
    if not base.startswith(("http://", "https://")):
        raise InputError(f"the mirror '{base}' must start with http:// or https://.")
    remote = Remote(f"{base}/{config}.tar.gz", size, sha256)
    folder = cache_dir() / DATASET / config / VERSION
    archive = cache_dir() / ".downloads" / f"{config}.tar.gz"
    with writing(archive.parent):
        archive.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(archive.with_name(f"{config}.lock")):
            if not folder.exists():  # else another process fetched it while this one waited
                _fetch(remote, archive)
                episodes = [_in_float32(episode) for episode in read_tar(archive)]
                description = f"The SAC expert of Orsini et al. (2021) on {task}, from {ADDRESS}."
                write_rlds(episodes, folder, DATASET, config, description)
                archive.unlink()
    return folder


def _fetch(remote: Remote, archive: Path) -> None:
    log.warning("fetching %s (%.1f MiB) into %s.", remote.url, remote.size / 2**20, cache_dir())
    try:
        download(remote, archive)
    except DownloadError as error:
        raise InputError(
            f"cannot download {remote.url}: {error}. Try again, name a mirror in demos.mirror, or "
            "fetch the file by hand and give its path. `--demos bundled` needs no network."
        ) from None


def _in_float32(episode: Episode) -> Episode:
    """Return an episode in the type that TFDS's own builder stores."""
    columns = (episode.observations, episode.actions, episode.rewards)
    observations, actions, rewards = (np.asarray(column, np.float32) for column in columns)
    return Episode(observations, actions, rewards, episode.terminated)
