"""The benchmark's parts: who meets whom, and the table that each part's laps make."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ail.config.presets import build_config
from ail.errors import without_notices
from ail.training.setup import Preparer
from speed import accelerator, peers, release
from speed.contest import command, contest

TASKS = ("hopper", "halfcheetah", "walker2d", "ant", "humanoid")
LEARNERS = ("sac", "td3", "d4pg", "ppo", "recurrent_sac")
MEMBERS = (1, 2, 4, 8, 16, 32, 64)
OURS, PRODUCT, BARE = "ail", "product", "mujoco.batch"

Contests = Iterator[tuple[str, dict[str, list[str]]]]


class Options(NamedTuple):
    """What the user may choose."""

    tasks: Sequence[str]
    members: Sequence[int]
    preset: str
    """Of the populations."""
    device: str
    peers: Path
    rounds: int | None
    seconds: float


Measure = Callable[[Options], pd.DataFrame]


def _against_peers(options: Options) -> Contests:
    ours = {OURS: command("ours", "hopper", "best", "device=cpu")}
    yield "hopper", {**ours, PRODUCT: command("product", "cpu"), **peers.entries(options.peers)}


def _learners(options: Options) -> Contests:
    # A small replay keeps five Humanoid runs in memory at once.
    sizes = "replay.capacity=1e5", "reward.replay_capacity=1e5", f"device={options.device}"
    for task in options.tasks:
        runs = {name: command("ours", task, "best", f"learner={name}", *sizes) for name in LEARNERS}
        yield task, {**runs, "fast": command("ours", task, "fast", *sizes)}


def _populations(options: Options) -> Contests:
    sizes = "replay.capacity=1e5", "reward.replay_capacity=1e5", f"device={options.device}"
    run = command("ours", "hopper", options.preset, *sizes)
    yield options.preset, {str(n): [*run, f"--members={n}"] for n in sorted({1, *options.members})}


def _replay(options: Options) -> Contests:
    for preset in ("best", "fast"):
        run = command("ours", "hopper", preset, "steps=3e6", f"device={options.device}")
        yield preset, {"empty": run, "full": [*run, "--full"]}


def _against_release(options: Options) -> Contests:
    homes = {release.RELEASE: release.checkout(options.peers), "today": release.TODAY}
    for task, preset in ("hopper", "fast-1"), ("humanoid", "fast-1"), ("hopper", "best"):
        names = {release.RELEASE: preset.removesuffix("-1"), "today": preset}
        runs = {n: release.contestant(at, task, names[n], "device=cpu") for n, at in homes.items()}
        yield f"{preset} on {task}", runs


def _recipes(options: Options) -> pd.DataFrame:
    """Time each task's `fast` then and today, and note how many steps each takes there."""
    homes = {release.RELEASE: release.checkout(options.peers), "today": release.TODAY}
    presets, preparer = {release.RELEASE: "fast-1", "today": "fast"}, Preparer()

    def contests(options: Options) -> Contests:
        for task in options.tasks:
            yield (
                task,
                {n: release.contestant(at, task, "fast", "device=cpu") for n, at in homes.items()},
            )

    laps = _in_turn(contests)(options)
    runs = zip(laps["contest"], laps["contestant"].map(presets), strict=True)
    with without_notices():
        return laps.assign(steps=[preparer.ruled(build_config(*run)).steps for run in runs])


def _host(options: Options) -> Contests:
    for task in ("hopper", "humanoid"):
        settings = "replay.ratio=0", "replay.capacity=1e4", "reward.replay_capacity=1e4"
        ours = command("ours", task, "best", *settings, "envs=8", "device=cpu", "--members=64")
        yield task, {OURS: ours, BARE: command("bare", task, 8 * 64)}


def _in_turn(contests: Callable[[Options], Contests], cores: int = 1) -> Measure:
    def measure(options: Options) -> pd.DataFrame:
        laps = []
        for name, entries in contests(options):
            print(f"timing {name}", file=sys.stderr)
            found = contest(entries, options.rounds or 7, options.seconds, cores)
            laps.append(found.assign(contest=name))
        return pd.concat(laps, ignore_index=True)

    return measure


def _spread(values: pd.Series, digits: int = 0) -> str:
    low, middle, high = (f"{value:,.{digits}f}" for value in values.quantile([0, 0.5, 1]))
    return f"{middle} ({low} to {high})"


def _rates(laps: pd.DataFrame) -> pd.DataFrame:
    """Return a row a round and a column a contestant, in the order of their turns."""
    wide = laps.pivot(index="round", columns="contestant", values="rate")
    return wide[laps["contestant"].unique()]


def _costs(laps: pd.DataFrame, name: str) -> dict[str, str]:
    group = laps[laps["contestant"] == name]
    return {
        "First update after, s": f"{group['start_seconds'].max():.0f}",
        "Peak memory, MB": f"{group['peak_mb'].max():,.0f}",
    }


def _peers_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates, facts = _rates(laps), laps.groupby("contestant").first()
    products, flops = rates.pop(PRODUCT), facts.at[OURS, "flops"]
    rows = [
        {
            "": facts.at[name, "version"],
            "Steps a second": _spread(group),
            "ail's over it": "" if name == OURS else _spread(rates[OURS] / group, 2),
            **_costs(laps, str(name)),
        }
        for name, group in rates.items()
    ]
    limit = {
        "": f"the limit: {flops / 1e9:.3f} GFLOP a step at {products.median() / 1e9:,.0f} a second",
        "Steps a second": _spread(products / flops),
        "ail's over it": _spread(rates[OURS] * flops / products, 2),
    }
    return pd.DataFrame([*rows, limit]).fillna("")


def _learners_table(laps: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Steps a second": task, **{name: _spread(rates) for name, rates in _rates(group).items()}}
        for task, group in laps.groupby("contest", sort=False)
    )


def _populations_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = _rates(laps)
    return pd.DataFrame(
        {
            f"Members of {laps['contest'].iloc[0]}": name,
            "Steps a second, in all": _spread(group),
            "Over one alone": _spread(group / rates.iloc[:, 0], 2),
            **_costs(laps, str(name)),
        }
        for name, group in rates.items()
    )


def _replay_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = {preset: _rates(group) for preset, group in laps.groupby("contest", sort=False)}
    return pd.DataFrame(
        {
            "Steps a second": preset,
            "Nearly empty": _spread(group["empty"]),
            "Three million rows": _spread(group["full"]),
            "Full over empty": _spread(group["full"] / group["empty"], 2),
        }
        for preset, group in rates.items()
    )


def _release_table(laps: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in laps.groupby("contest", sort=False):
        rates, peaks = _rates(group), group.groupby("contestant", sort=False)["peak_mb"].max()
        rows.append(
            {
                "Steps a second": name,
                **{side: _spread(values) for side, values in rates.items()},
                "Ratio": _spread(rates["today"] / rates[release.RELEASE], 2),
                "Peak memory, MB": "{:,.0f} then, {:,.0f} today".format(*peaks),
            }
        )
    return pd.DataFrame(rows)


def _recipes_table(laps: pd.DataFrame) -> pd.DataFrame:
    laps = laps.assign(rate=laps["steps"] / laps["rate"] / 60)
    minutes = {task: _rates(group) for task, group in laps.groupby("contest", sort=False)}
    minutes["in all"] = sum(minutes.values())
    return pd.DataFrame(
        {
            "Minutes of training": task,
            **{side: _spread(values, 1) for side, values in group.items()},
            "Today's share": _spread(group["today"] / group[release.RELEASE], 2),
        }
        for task, group in minutes.items()
    )


def _commands_table(laps: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in laps.groupby("contest", sort=False):
        seconds = _rates(group.assign(rate=group["seconds"]))
        scores = group.groupby("contestant", sort=False)["score"]
        listed = (", ".join(f"{score:.2f}" for score in each) for _, each in scores)
        rows.append(
            {
                "Seconds": "a second short run" if name == "short" else name,
                **{side: _spread(values, 1) for side, values in seconds.items()},
                "Times as fast": _spread(seconds[release.RELEASE] / seconds["today"], 2),
                "Scores": "" if name == "short" else "{} then; {} today".format(*listed),
            }
        )
    return pd.DataFrame(rows)


def _host_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = {task: _rates(group) for task, group in laps.groupby("contest", sort=False)}
    return pd.DataFrame(
        {
            "Steps a second": task,
            "64 members, updates off": _spread(group[OURS]),
            BARE: _spread(group[BARE]),
            "Share": _spread(group[OURS] / group[BARE], 2),
        }
        for task, group in rates.items()
    )


class Part(NamedTuple):
    """A measurement, and how its laps are summed up: as medians, with ranges over the rounds."""

    measure: Measure
    table: Callable[[pd.DataFrame], pd.DataFrame]


PARTS = {
    "peers": Part(_in_turn(_against_peers), _peers_table),
    "replay": Part(_in_turn(_replay), _replay_table),
    "populations": Part(_in_turn(_populations), _populations_table),
    "learners": Part(_in_turn(_learners), _learners_table),
    "release": Part(_in_turn(_against_release), _release_table),
    "recipes": Part(_recipes, _recipes_table),
    "commands": Part(lambda o: release.time_commands(o.peers, o.rounds or 3), _commands_table),
    "host": Part(_in_turn(_host, cores=2), _host_table),
    "accelerator": Part(lambda o: accelerator.measure(o.device, o.seconds), accelerator.table),
}
