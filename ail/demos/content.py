"""Know a published dataset by the numbers that it holds, where its file's checksum is not known."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ail.data.episode import Episode
from ail.demos import formats
from ail.demos.recording import Recording
from ail.errors import InputError
from ail.tasks import Download


def content_of(episodes: Sequence[Episode]) -> str:
    """Return a SHA-256 of the episodes' observations, actions and rewards, in float32."""
    sha = hashlib.sha256()
    for episode in episodes:
        for values in (episode.observations, *episode.with_last_step().values()):
            sha.update(np.array(values.shape, "<i8").tobytes())
            sha.update(values.astype("<f4").tobytes())
    return sha.hexdigest()


def read_checked(path: Path, published: Download) -> Recording:
    """Return a published file's episodes, without notices on a layout that is not the user's."""

    def unwanted(_: logging.LogRecord) -> bool:
        return False

    formats.log.addFilter(unwanted)
    try:
        recording = formats.read_path(path)
    finally:
        formats.log.removeFilter(unwanted)
    if content_of(recording.episodes) != published.sha256:
        raise InputError(
            f"{path} does not hold the episodes of {published.url}. Remove it to have that "
            "fetched, or give its path to use it as it is."
        )
    return recording
