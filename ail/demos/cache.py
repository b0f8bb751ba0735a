"""Find a published dataset on this machine, and fetch it once if it is nowhere yet."""

import logging
import os
import re
from pathlib import Path

import filelock
import numpy as np

from ail.data.episode import Episode
from ail.errors import InputError
from ail.files import writing
from ail.machine.host import cache_folder
from ail.tasks import Download

log = logging.getLogger(__name__)


def data_dirs() -> list[Path]:
    """Return the user's TFDS data directory, which is only ever read, and then ours."""
    theirs = os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    return [Path(theirs).expanduser(), cache_folder()]


def find_prepared(name: str, version: str | None) -> Path | None:
    """Return the folder of `name` or `name/config` at `version`, or else at its newest."""
    for root in data_dirs():
        found = {
            tuple(map(int, folder.name.split("."))): folder
            for folder in (root / name).glob(version or "*")
            if re.fullmatch(r"\d+\.\d+\.\d+", folder.name)
            and (folder / "dataset_info.json").exists()
        }
        if found:
            return found[max(found)]
    return None


def fetched(published: Download, mirror: str | None) -> Path:
    """Return the file, or the folder of the TFDS dataset as which it is kept."""
    kept = file = cache_folder() / published.kept_in / published.file
    if published.tfds:
        name, version = published.tfds.split(":")
        kept = find_prepared(name, version) or cache_folder() / name / version
    if kept.exists():
        return kept
    base = (mirror or os.environ.get("AIL_MIRROR") or published.address).rstrip("/")
    if not base.startswith(("http://", "https://")):
        raise InputError(f"the mirror '{base}' must start with http:// or https://.")
    with writing(file.parent):
        file.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(file.with_name(f".{file.stem}.lock")):
            if not kept.exists():  # else another process fetched it while this one waited
                _fetch(published._replace(address=base), file)
                if published.tfds:
                    _prepare(file, kept, published.address)
    return kept


def _fetch(published: Download, file: Path) -> None:
    from ail.demos.download import DownloadError, download

    log.warning(
        "fetching %s (%.1f MiB) into %s.", published.url, published.size / 2**20, file.parent
    )
    try:
        download(published, file)
    except DownloadError as error:
        hint = (
            ". `--demos bundled` needs no network" if published.tfds else f", or save it as {file}"
        )
        raise InputError(
            f"cannot download {published.url}: {error}. Try again, name a mirror in demos.mirror, "
            f"or fetch the file by hand and give its path{hint}."
        ) from None


def _prepare(archive: Path, folder: Path, address: str) -> None:
    """Replace an archive of logs by the dataset that TFDS's own builder makes, in float32."""
    from ail.demos.formats import read_path
    from ail.demos.formats.rlds import write_rlds

    episodes = []
    for episode in read_path(archive).episodes:
        columns = (episode.observations, episode.actions, episode.rewards)
        observations, actions, rewards = (np.asarray(column, np.float32) for column in columns)
        episodes.append(Episode(observations, actions, rewards, episode.terminated))
    name, config = folder.parts[-3:-1]
    write_rlds(episodes, folder, name, config, f"Prepared from {address}/{archive.name}.")
    archive.unlink()
