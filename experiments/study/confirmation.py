"""The study's largest effects, tried again on pairs of runs that differ in one choice alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ail.settings.values import word
from reference import stored
from reference.jobs import Job
from study import design

TABLE = stored.FOLDER / "confirmation"
DRAWS = range(1000, 1010)
"""Each has new values of the other choices, a new seed, and on Push-T its own 20 episodes."""

ABSORBING, FUNCTION = "observations.absorbing", "reward.function"
NORMALISATION = "observations.normalisation"


class Contrast(NamedTuple):
    """Two values of a choice on a task, where the choices in `held` are not drawn."""

    task: str
    choice: str
    values: tuple[Any, Any]
    held: Mapping[str, Any] = {}

    def jobs(self, value: Any) -> list[Job]:
        """Return the runs with one of the values, draw by draw."""
        fixed = {**self.held, self.choice: value}
        name = "-".join(f"{key.split('.')[-1]}_{word(fixed[key])}" for key in sorted(fixed))
        made = (design.job(self.task, design.drawn(n) | fixed, n, n) for n in DRAWS)
        return [job._replace(table=TABLE, candidate=name) for job in made]


CONTRASTS = [
    *(Contrast(task, NORMALISATION, ("fixed", "none")) for task in design.DEMONSTRATORS),
    Contrast(
        "pusht-policy",
        "reward.regularisers",
        ("spectral_norm", "pugail"),
        {NORMALISATION: "fixed", "reward.objective": "cross_entropy"},
    ),
    *(Contrast("hopper", FUNCTION, ("gail", "airl"), {ABSORBING: on}) for on in (False, True)),
    *(Contrast("hopper", ABSORBING, (True, False), {FUNCTION: name}) for name in ("airl", "gail")),
]


def jobs() -> list[Job]:
    """Return every run, once though several contrasts have it."""
    made = (job for each in CONTRASTS for value in each.values for job in each.jobs(value))
    return list({job.name: job for job in made}.values())
