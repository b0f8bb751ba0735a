"""Measure speed: beside other libraries, by cores and learner, in populations and on a device.

Run it on an idle machine. `replay`, `populations`, `learners`, `accelerator` and `resumes` use any
device that JAX finds, and the other parts always use the CPU. docs/speed.md describes each part.
"""

import argparse
import sys
from pathlib import Path

from ail.analysis.export import write_csv
from ail.errors import InputError, unknown
from speed.machine import processor
from speed.parts import MEMBERS, PARTS, TASKS, Options

PEERS = Path(__file__).parents[2] / ".peers"


def main(arguments: list[str]) -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser("make benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}; else all")
    parser.add_argument("--tasks", nargs="+", default=TASKS, help="of the learners")
    parser.add_argument("--members", nargs="+", type=int, default=MEMBERS, help="of populations")
    parser.add_argument("--preset", default="fast", help="of the populations")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "gpu", "tpu"])
    parser.add_argument("--rounds", type=int, default=7, help="laps of each contestant")
    parser.add_argument("--seconds", type=float, default=2, help="of each lap, at least")
    parser.add_argument("--peers", type=Path, default=PEERS, help="where they are installed")
    parser.add_argument("--out", type=Path, help="a folder for each part's laps, as CSV")
    given = parser.parse_args(arguments)
    if wrong := [part for part in given.parts if part not in PARTS]:
        raise unknown("part", wrong[0], PARTS)
    if min(given.rounds, given.seconds, *given.members) <= 0:
        raise InputError("--rounds, --seconds and --members must be above 0.")
    preset = str(Path(given.preset).resolve()) if Path(given.preset).is_file() else given.preset
    options = Options(
        given.tasks,
        given.members,
        preset,
        given.device,
        given.peers.resolve(),
        given.rounds,
        given.seconds,
    )
    if given.out:
        given.out.mkdir(parents=True, exist_ok=True)

    for part in given.parts:
        laps = PARTS[part].measure(options).assign(processor=processor())
        print(f"\n{part}, on {laps['device'].iloc[0]}, with {processor()}")
        print(PARTS[part].table(laps).to_string(index=False), end="\n\n", flush=True)
        if given.out:
            write_csv(laps.round(3), given.out / f"{part}.csv")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
