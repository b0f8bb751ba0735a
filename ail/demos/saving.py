"""Write demonstrations in the format that a path's name asks for."""

import logging
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ail.csv_files.write import write_table
from ail.data.episode import Episode
from ail.demos.formats import flat
from ail.errors import InputError
from ail.files import replacing, writing

log = logging.getLogger(__name__)

_OF_COLUMNS = (".npz", ".csv")


def save_episodes(episodes: Sequence[Episode], path: Path, description: str) -> None:
    """Write a flat `.npz` or `.csv` file, or else an RLDS directory."""
    if flawed := [episode.flaw for episode in episodes if episode.flaw]:
        log.warning("%s will not record that %d episodes %s.", path, len(flawed), flawed[0])
    if path.suffix.lower() in _OF_COLUMNS:
        save_columns(flat.join(episodes), path)
    else:
        from ail.demos.formats.rlds import write_rlds

        write_rlds(episodes, path, "ail_demos", None, description)


def save_columns(columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write arrays by name, as a `.npz` or a `.csv` file."""
    if path.suffix.lower() not in _OF_COLUMNS:
        raise InputError(
            "an RLDS directory holds episodes, and the columns are not those of demonstrations. "
            "Name a .npz or a .csv file."
        )
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".csv":
        write_table(path, columns)
        return
    # `numpy.savez` would take a column called `file` for its own argument.
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, values in columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)
