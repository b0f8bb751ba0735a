"""The study's published files, and the folders in which prepared datasets are looked for."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ail.machine import cache_folder

DATASET, VERSION = "locomotion", "1.0.0"
ADDRESS = "https://storage.googleapis.com/rlds_external_data_release"


class Published(NamedTuple):
    """One config of the dataset, and its archive."""

    config: str
    size: int
    sha256: str


PUBLISHED = {
    "hopper": Published(
        "hopper_sac_1M_single_policy_stochastic",
        2_365_440,
        "8546a73261aaa4c7e74be97c667e37c3a04167ff529736e1025ce49831dc0e4b",
    ),
    "halfcheetah": Published(
        "halfcheetah_sac_1M_single_policy_stochastic",
        4_710_400,
        "6528efa5a2eedc461478dddbb388dd78f814fd7505f54fdd6cf359f4cb8e952b",
    ),
    "walker2d": Published(
        "walker2d_sac_1M_single_policy_stochastic",
        4_556_800,
        "934b50e761f94bf7f348f8fffede37f01bbbe21c72eaeb090de15ed1ed4f94a8",
    ),
    "ant": Published(
        "ant_sac_1M_single_policy_stochastic",
        6_809_600,
        "29038a40f4a7a58b915dc1d7c58b256df7feb28d563c4422a4addce92d40b235",
    ),
    "humanoid": Published(
        "humanoid_sac_15M_single_policy_stochastic",
        202_147_840,
        "61cbcf9a9376a007c8be118cd5cc56436f7ef25cbe2d87040638e65a27193293",
    ),
}

ADROIT_ADDRESS = "http://rail.eecs.berkeley.edu/datasets/offline_rl/hand_dapg_v1"
ADROIT = {
    "door-expert": (
        536_056_678,
        "66df4cd4e0a1e0b72ea72653ce088e29ecbfa99bac3cd2b52e64092e9a0aaab4",
    ),
    "door-human": (3_121_206, "f9691288c3ddf2b4e7b31bdae0d8444b80ba035515495f8a902d60c43ee09370"),
    "hammer-expert": (
        557_047_483,
        "1c069a0f6e4852493023c77dc3b3a12d8d5ac2e3a034827fea3ab8a161e7185f",
    ),
    "hammer-human": (5_606_475, "3e42f3f49b5c92a901601dfe867c6c62a9651cbe79f6760ec8b402a15816a498"),
    "pen-expert": (262_040_663, "3791b8ca6a802061770af2977c051ac3ae261488210ce73788760a5b8308f374"),
    "pen-human": (2_040_573, "209e345b2150b633f30a11612612c60f49e941f127ce6c4dc0cd790501c46f9f"),
}
"""The size and the SHA-256 of each of D4RL's files NAME-v1.hdf5."""


def cache_dir() -> Path:
    """Return our own TFDS data directory."""
    return cache_folder()


def data_dirs() -> list[Path]:
    """Return the user's TFDS data directory, which is only ever read, and then ours."""
    theirs = os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    return [Path(theirs).expanduser(), cache_dir()]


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
