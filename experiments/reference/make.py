"""Make the runs that the benchmark's stored tables lack, and add each to its table as it ends.

First come the rows' searches, then the reference runs seed by seed, then our study, and last `best`
at full length. Each run uses the code of a commit. docs/benchmark.md has the method.
"""

import argparse
import sys
from pathlib import Path

from ail.benchmark import sprint
from ail.errors import InputError, unknown
from reference import search, stored
from reference.jobs import Job, lacking, run_all
from study import confirmation, design

OUT = Path(__file__).parents[2] / "runs" / "reference"
BEST_TASKS = "hopper", "halfcheetah", "walker2d", "ant", "humanoid"
BEST_SEED = 101


def cells() -> list[Job]:
    """Return every reference run, seed by seed."""
    jobs = [
        Job(track.folder, method, str(search.PRESETS / f"{method}.yaml"), task, seed, track)
        for track in sprint.tracks().values()
        for method in track.references
        for seed in track.seeds
        for task in track.tasks
    ]
    return sorted(jobs, key=lambda job: job.seed)


def unsettled(jobs: list[Job]) -> list[Job]:
    """Return those of the reference runs whose row has yet to end its search on such tasks."""
    waiting = [each for each in search.searches() if lacking(each.jobs())]
    return [
        job
        for job in jobs
        for each in waiting
        if job.track and job.method == each.method and each.track.tasks.keys() & job.track.tasks
    ]


def full_length() -> list[Job]:
    """Return the runs of `best` under the study's protocol."""
    return [Job(stored.FOLDER / "best", "best", "best", t, BEST_SEED, None) for t in BEST_TASKS]


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("make reference", description=__doc__)
    for flag in ("--methods", "--tracks", "--tasks"):
        parser.add_argument(flag, nargs="+", help="only these")
    parser.add_argument("--seeds", nargs="+", type=int, help="only these; the search's is 1")
    parser.add_argument("--workers", type=int, help="default: one for each core")
    parser.add_argument("--out", type=Path, default=OUT, help="where the runs' directories go")
    parser.add_argument(
        "--commit",
        default="HEAD",
        help="whose code makes new runs, or made any in --out; default: HEAD",
    )
    parser.add_argument("--dry-run", action="store_true", help="list what is lacking")
    options = parser.parse_args(arguments)
    if options.workers is not None and options.workers < 1:
        raise InputError(f"--workers must be at least 1, not {options.workers}.")
    return options


def _facts(job: Job) -> dict[str, object]:
    track = job.track.name if job.track else job.table.name
    return {"methods": job.method, "tracks": track, "tasks": job.task, "seeds": job.seed}


def main(arguments: list[str]) -> int:
    """Run what is lacking. Exits 1 if a run has not ended."""
    options = _options(arguments)
    out = options.out.resolve()
    searches = search.searches()
    later = [*cells(), *design.jobs(), *confirmation.jobs(), *full_length()]
    everything = [*(job for each in searches for job in each.jobs(out)), *later]
    only = {key: values for key in _facts(everything[0]) if (values := getattr(options, key))}
    for key, values in only.items():
        known = dict.fromkeys(str(_facts(job)[key]) for job in everything)
        for value in sorted({*map(str, values)} - known.keys()):
            raise unknown(key.removesuffix("s"), value, known)

    def due(jobs: list[Job]) -> list[Job]:
        return [job for job in lacking(jobs) if all(_facts(job)[k] in only[k] for k in only)]

    if options.dry_run:
        print(*(job.name for job in due(everything)), sep="\n")
        print(f"{len(due(everything))} runs are lacking.")
        return 0
    failed = 0
    for is_later in False, True:
        ready = [
            each
            for each in searches
            if bool(each.earlier) == is_later
            and not (each.earlier and lacking(each.earlier.jobs()))
        ]
        for each in ready:
            each.write_candidates(out)
        jobs = [job for each in ready for job in each.jobs(out)]
        failed += run_all(due(jobs), out, options.workers, options.commit)
        search.write_presets()
    waiting = unsettled(due(cells()))
    jobs = [job for job in due(later) if job not in waiting]
    failed += run_all(jobs, out, options.workers, options.commit)
    for method in sorted({job.method for job in waiting}):
        print(f"{method} awaits its search: give `--methods {method}` alone.", file=sys.stderr)
    print(f"{len(lacking(everything))} of {len(everything)} runs are still lacking.")
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("Stopped. The same command carries on.", file=sys.stderr)
        sys.exit(130)
