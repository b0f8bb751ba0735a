"""The named tasks. Each is one declaration here, and a simulator in `ail/envs`.

Nothing else knows a task by its name. Results are read with this table, so it imports no simulator.
"""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

BUNDLED, OFFICIAL, HUMAN = NAMED = ("bundled", "official", "official-human")
"""The names that a task's own sources of demonstrations can have."""
STUDY_TRAJECTORIES, STUDY_STRIDE = 11, 20

_STUDY = "https://storage.googleapis.com/rlds_external_data_release"
_D4RL = "http://rail.eecs.berkeley.edu/datasets/offline_rl/hand_dapg_v1"
_MINARI = "https://huggingface.co/datasets/farama-minari/D4RL/resolve/main"
_DIFFUSION_POLICY = "https://diffusion-policy.cs.columbia.edu/data/training"


class Download(NamedTuple):
    """A published file, in any format that ail reads."""

    address: str
    """Of the folder that holds it, which a mirror can replace."""
    file: str
    size: int
    sha256: str
    kept_in: str = ".downloads"
    """Its folder in the cache."""
    tfds: str | None = None
    """The NAME/CONFIG:VERSION of the TFDS dataset as which it is kept instead."""
    by_content: bool = False
    """Then `sha256` is of the numbers that it holds, however packed, and `size` is approximate."""

    @property
    def url(self) -> str:
        """The file's own address."""
        return f"{self.address}/{self.file}"


class Source(NamedTuple):
    """A task's own demonstrations, and the selection that a run takes unless told otherwise."""

    download: Download | None = None
    """None for those that ship with ail."""
    trajectories: int | None = None
    """None for all."""
    stride: int = 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    """All that ail knows of a task without running it."""

    family: str
    """Reports also aggregate over the tasks of a family."""
    simulator: str
    """MODULE:FUNCTION, which takes the task's name and `env_kwargs` and returns an environment."""
    sources: Mapping[str, Source]
    time_limit: int
    limit_follows_demos_from: int | None = None
    """If the longest demonstration has at least so many steps, it sets the time limit instead."""
    terminates: bool = False
    """Whether anything but the time limit ends an episode."""
    cuts_demos: bool = False
    """Demonstrations that go on past a termination end there, as other versions of it go on."""
    score_ends: tuple[float, float] | None = None
    """The returns that score 0 and 1. None for a random policy's and the demonstrations'."""
    state_columns: int | None = None
    """How many leading columns of an observation hold the state, if the rest follow from it."""
    start_columns: int | None = None
    """In how many leading columns demonstrations start as resets do, if not in all."""
    namesakes: tuple[str, ...] = ()
    """Gymnasium's versions of it, on which demonstrations may have been recorded by mistake."""
    variant_of: str | None = None
    """The task that has the same simulator, and whose section of a preset applies."""
    completes: str | None = None
    """MODULE:FUNCTION, which adds to a recorded episode what follows from its states."""
    needs_opengl: bool = True
    """To be filmed."""


def _locomotion(
    body: str, config: str, size: int, sha256: str, *, falls: bool = True, state: int | None = None
) -> Task:
    published = Download(
        _STUDY, f"{config}.tar.gz", size, sha256, tfds=f"locomotion/{config}:1.0.0"
    )
    return Task(
        family="locomotion",
        simulator="ail.envs.locomotion:make",
        sources={BUNDLED: _as_in_the_study(None), OFFICIAL: _as_in_the_study(published)},
        time_limit=1000,
        terminates=falls,
        state_columns=state,
        start_columns=state,
        namesakes=(f"{body}-v4", f"{body}-v5"),
    )


def _adroit(
    sources: Mapping[str, Source], *, drops: bool = False, variant_of: str | None = None
) -> Task:
    return Task(
        family="adroit",
        simulator="ail.envs.adroit:make",
        sources=sources,
        time_limit=200,
        limit_follows_demos_from=99,  # D4RL's pen stops at 100, of which a converted file keeps 99
        terminates=drops,
        cuts_demos=drops,
        start_columns=24,  # the hand's joints: people were given objects in a wider range of places
        variant_of=variant_of,
    )


def _d4rl(name: str, size: int, sha256: str) -> Source:
    return _as_in_the_study(Download(_D4RL, f"{name}-v1.hdf5", size, sha256, kept_in="d4rl"))


def _as_in_the_study(download: Download | None) -> Source:
    return Source(download, STUDY_TRAJECTORIES, STUDY_STRIDE)


_DOOR_EXPERT = _d4rl(
    "door-expert", 536_056_678, "66df4cd4e0a1e0b72ea72653ce088e29ecbfa99bac3cd2b52e64092e9a0aaab4"
)
_DOOR_HUMAN = _d4rl(
    "door-human", 3_121_206, "f9691288c3ddf2b4e7b31bdae0d8444b80ba035515495f8a902d60c43ee09370"
)
_HAMMER_EXPERT = _d4rl(
    "hammer-expert", 557_047_483, "1c069a0f6e4852493023c77dc3b3a12d8d5ac2e3a034827fea3ab8a161e7185f"
)
_HAMMER_HUMAN = _d4rl(
    "hammer-human", 5_606_475, "3e42f3f49b5c92a901601dfe867c6c62a9651cbe79f6760ec8b402a15816a498"
)
_PEN_EXPERT = _d4rl(
    "pen-expert", 262_040_663, "3791b8ca6a802061770af2977c051ac3ae261488210ce73788760a5b8308f374"
)
_PEN_HUMAN = _d4rl(
    "pen-human", 2_040_573, "209e345b2150b633f30a11612612c60f49e941f127ce6c4dc0cd790501c46f9f"
)

_DOOR_PEOPLE = Download(
    f"{_MINARI}/door/human-v2/data",
    "main_data.hdf5",
    3_507_448,
    "06e7da73650dc6dcd0d439ca1b182f23c9b66ec5c9d15018d3e5c28dd0f9385f",
    kept_in="minari/door-human-v2",
    by_content=True,
)
_PUSHT_PEOPLE = Download(
    _DIFFUSION_POLICY,
    "pusht.zip",
    31_000_000,
    "c0d336c313bdad00b582e96330516159b1e41ca937ecb889c9e80e9d6d9ecbee",
    kept_in="pusht",
    by_content=True,
)

TASKS: dict[str, Task] = {
    "hopper": _locomotion(
        "Hopper",
        "hopper_sac_1M_single_policy_stochastic",
        2_365_440,
        "8546a73261aaa4c7e74be97c667e37c3a04167ff529736e1025ce49831dc0e4b",
    ),
    "halfcheetah": _locomotion(
        "HalfCheetah",
        "halfcheetah_sac_1M_single_policy_stochastic",
        4_710_400,
        "6528efa5a2eedc461478dddbb388dd78f814fd7505f54fdd6cf359f4cb8e952b",
        falls=False,
    ),
    "walker2d": _locomotion(
        "Walker2d",
        "walker2d_sac_1M_single_policy_stochastic",
        4_556_800,
        "934b50e761f94bf7f348f8fffede37f01bbbe21c72eaeb090de15ed1ed4f94a8",
    ),
    "ant": _locomotion(
        "Ant",
        "ant_sac_1M_single_policy_stochastic",
        6_809_600,
        "29038a40f4a7a58b915dc1d7c58b256df7feb28d563c4422a4addce92d40b235",
        state=27,
    ),
    "humanoid": _locomotion(
        "Humanoid",
        "humanoid_sac_15M_single_policy_stochastic",
        202_147_840,
        "61cbcf9a9376a007c8be118cd5cc56436f7ef25cbe2d87040638e65a27193293",
        state=45,
    ),
    "door": _adroit({OFFICIAL: _DOOR_EXPERT, HUMAN: _DOOR_HUMAN}),
    "hammer": _adroit({OFFICIAL: _HAMMER_EXPERT, HUMAN: _HAMMER_HUMAN}),
    "pen": _adroit({OFFICIAL: _PEN_EXPERT, HUMAN: _PEN_HUMAN}, drops=True),
    "door-human": _adroit(
        {BUNDLED: Source(_DOOR_PEOPLE), OFFICIAL: _DOOR_HUMAN, HUMAN: _DOOR_HUMAN},
        variant_of="door",
    ),
    "hammer-human": _adroit({OFFICIAL: _HAMMER_HUMAN, HUMAN: _HAMMER_HUMAN}, variant_of="hammer"),
    "pusht": Task(
        family="pusht",
        simulator="ail.envs.pusht:make",
        sources=dict.fromkeys(NAMED, Source(_PUSHT_PEOPLE)),
        time_limit=300,
        score_ends=(0.0, 1.0),  # so that the score is the return, which others publish
        completes="ail.envs.pusht:complete",
        needs_opengl=False,
    ),
}


def families() -> dict[str, tuple[str, ...]]:
    """Return the names of each family's tasks."""
    found: dict[str, tuple[str, ...]] = {}
    for name, task in TASKS.items():
        found[task.family] = (*found.get(task.family, ()), name)
    return found


def source_of(env: str, source: str | None) -> Source:
    """Return a task's declaration of a source. Any other source is taken whole."""
    return TASKS[env].sources.get(source or "", Source()) if env in TASKS else Source()


def ships(env: str | None, source: str | None) -> bool:
    """Whether a source comes with ail. A task's `bundled` may instead be downloaded once."""
    declared = TASKS[env].sources.get(source or "") if env in TASKS else None
    return declared is not None and declared.download is None


def limit_from_demos(env: str, longest: int) -> int | None:
    """Return `longest` if demonstrations of so many steps set the time limit of `env`."""
    least = TASKS[env].limit_follows_demos_from if env in TASKS else None
    return longest if least is not None and longest >= least else None
