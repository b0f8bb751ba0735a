"""The benchmark's parts: who meets whom, and the table that each part's laps make."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from speed import peers
from speed.contest import command

TASKS = ("hopper", "halfcheetah", "walker2d", "ant", "humanoid")
LEARNERS = ("sac", "td3", "d4pg", "ppo", "recurrent_sac")
MEMBERS = (1, 2, 4, 8, 16, 32, 64)
OURS, PRODUCT = "ail", "product"

Contests = Iterator[tuple[str, dict[str, list[str]]]]


class Options(NamedTuple):
    """What the user may choose."""

    tasks: Sequence[str]
    members: Sequence[int]
    preset: str
    """Of the populations."""
    device: str
    peers: Path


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


class Part(NamedTuple):
    """Some contests, and how their laps are summed up: as medians, with ranges over the rounds."""

    contests: Callable[[Options], Contests]
    table: Callable[[pd.DataFrame], pd.DataFrame]


PARTS = {
    "peers": Part(_against_peers, _peers_table),
    "replay": Part(_replay, _replay_table),
    "populations": Part(_populations, _populations_table),
    "learners": Part(_learners, _learners_table),
}
