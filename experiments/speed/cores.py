"""One core beside two, and today's code beside the last release's."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import ail
from ail.machine.host import cache_folder, processor_features
from reference.commits import checkout
from speed import peers
from speed.contest import Entry, command, contest, rates_of, spread

RELEASE, OURS, BFLOAT16 = "764f868", "ail", "ail in bfloat16"


def measure(installed: Path, rounds: int, seconds: float) -> pd.DataFrame:
    """Return the laps of each contestant, on one core and on two."""
    laps = []
    for name, entries in _contests(installed):
        print(f"timing {name}", file=sys.stderr)
        field = {f"{who}/{n}": e._replace(cores=n) for who, e in entries.items() for n in (1, 2)}
        laps.append(contest(field, rounds, seconds).assign(contest=name))
    return pd.concat(laps, ignore_index=True)


def _contests(installed: Path) -> Iterator[tuple[str, dict[str, Entry]]]:
    release = checkout(installed, RELEASE)

    def both(task: str, preset: str, *more: str) -> dict[str, Entry]:
        run = command("ours", task, preset, "device=cpu", *more)
        return {OURS: Entry(run), RELEASE: Entry(run, clone=release)}

    best = both("hopper", "best")
    best["SBX"] = Entry(command("peer_sbx", python=peers.python_of("sbx", installed)))
    if "avx512_bf16" in processor_features():
        best[BFLOAT16] = both("hopper", "best", "precision=bfloat16")[OURS]
    yield "`best` on Hopper", best
    yield "`fast` on Hopper", both("hopper", "fast")
    yield "8 of `fast` on Hopper", both("hopper", "fast", "--members=8")
    yield "`fast` on Ant", both("ant", "fast")
    ail.load_demos(env="door-human")  # which the release cannot fetch
    door = cache_folder() / "minari/door-human-v2/main_data.hdf5"
    yield "`fast` on door", both("door", "fast", f"demos.source={door}")
    for task, name in {"pusht": "Push-T", "door-human": "door"}.items():
        yield f"`steer` on {name}", {OURS: both(task, "steer")[OURS]}


def table(laps: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each contestant, with ratios taken within a round."""
    rows = []
    for name, group in laps.groupby("contest", sort=False):
        rates, peaks = rates_of(group), group.groupby("contestant")["peak_mb"].max()
        for who in dict.fromkeys(column.partition("/")[0] for column in rates):
            one, two = rates[f"{who}/1"], rates[f"{who}/2"]
            ours = (rates[f"{OURS}/{n}"] / rates[f"{who}/{n}"] for n in (1, 2))
            over = [""] * 2 if who == OURS else [spread(ratio, 2) for ratio in ours]
            rows.append(
                {
                    "": name if who == OURS else f"… {who}",
                    "Steps a second on one core": f"{one.median():,.0f}",
                    "On two, over that": spread(two / one, 2),
                    **dict(zip(("ail's over it, on one", "On two"), over, strict=True)),
                    "Peak MB on one": f"{peaks[f'{who}/1']:,.0f}",
                }
            )
    return pd.DataFrame(rows)


def scaling(laps: pd.DataFrame) -> pd.DataFrame:
    """Return what Amdahl's law predicts for `best`, from its median gain on two cores."""
    rates = rates_of(laps[laps["contest"] == laps["contest"].iloc[0]])
    serial = 2 / (rates[f"{OURS}/2"] / rates[f"{OURS}/1"]).median() - 1

    def gain(critics: int, policy: int) -> str:
        return f"{1 / (serial + (1 - serial) * (0.75 / critics + 0.25 / policy)):.1f}"

    return pd.DataFrame(
        {
            "Cores": count,
            "Serial share on two": f"{serial:.0%}",
            "Predicted gain": gain(count, count),
            "With AVX-512's blocks": gain(min(count, 8), min(count, 4)),
        }
        for count in (8, 16)
    )
