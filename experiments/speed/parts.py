"""The speed benchmark's parts: who meets whom, and the table that each part's laps make."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from speed import accelerator, cores, peers, resumes, waiting
from speed.contest import Entry, command, contest, rates_of, spread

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
    rounds: int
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


def _host(options: Options) -> Contests:
    for task in ("hopper", "humanoid"):
        settings = "replay.ratio=0", "replay.capacity=1e4", "reward.replay_capacity=1e4"
        ours = command("ours", task, "best", *settings, "envs=8", "device=cpu", "--members=64")
        yield task, {OURS: ours, BARE: command("bare", task, 8 * 64)}


def _in_turn(contests: Callable[[Options], Contests], count: int = 1) -> Measure:
    def measure(options: Options) -> pd.DataFrame:
        laps = []
        for name, entries in contests(options):
            print(f"timing {name}", file=sys.stderr)
            field = {who: Entry(entry, count) for who, entry in entries.items()}
            found = contest(field, options.rounds, options.seconds)
            laps.append(found.assign(contest=name))
        return pd.concat(laps, ignore_index=True)

    return measure


def _costs(laps: pd.DataFrame, name: str) -> dict[str, str]:
    group = laps[laps["contestant"] == name]
    return {
        "First update after, s": f"{group['start_seconds'].max():.0f}",
        "Peak memory, MB": f"{group['peak_mb'].max():,.0f}",
    }


def _peers_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates, facts = rates_of(laps), laps.groupby("contestant").first()
    products, flops = rates.pop(PRODUCT), facts.at[OURS, "flops"]
    rows = [
        {
            "": facts.at[name, "version"],
            "Steps a second": spread(group),
            "ail's over it": "" if name == OURS else spread(rates[OURS] / group, 2),
            **_costs(laps, str(name)),
        }
        for name, group in rates.items()
    ]
    limit = {
        "": f"the limit: {flops / 1e9:.3f} GFLOP a step at {products.median() / 1e9:,.0f} a second",
        "Steps a second": spread(products / flops),
        "ail's over it": spread(rates[OURS] * flops / products, 2),
    }
    return pd.DataFrame([*rows, limit]).fillna("")


def _learners_table(laps: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Steps a second": task, **{name: spread(rates) for name, rates in rates_of(group).items()}}
        for task, group in laps.groupby("contest", sort=False)
    )


def _populations_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = rates_of(laps)
    return pd.DataFrame(
        {
            f"Members of {laps['contest'].iloc[0]}": name,
            "Steps a second, in all": spread(group),
            "Over one alone": spread(group / rates.iloc[:, 0], 2),
            **_costs(laps, str(name)),
        }
        for name, group in rates.items()
    )


def _replay_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = {preset: rates_of(group) for preset, group in laps.groupby("contest", sort=False)}
    return pd.DataFrame(
        {
            "Steps a second": preset,
            "Nearly empty": spread(group["empty"]),
            "Three million rows": spread(group["full"]),
            "Full over empty": spread(group["full"] / group["empty"], 2),
        }
        for preset, group in rates.items()
    )


def _host_table(laps: pd.DataFrame) -> pd.DataFrame:
    rates = {task: rates_of(group) for task, group in laps.groupby("contest", sort=False)}
    return pd.DataFrame(
        {
            "Steps a second": task,
            "64 members, updates off": spread(group[OURS]),
            BARE: spread(group[BARE]),
            "Share": spread(group[OURS] / group[BARE], 2),
        }
        for task, group in rates.items()
    )


class Part(NamedTuple):
    """A measurement, and how its laps are summed up: as medians, with ranges over the rounds."""

    measure: Measure
    table: Callable[[pd.DataFrame], pd.DataFrame]


PARTS = {
    "peers": Part(_in_turn(_against_peers), _peers_table),
    "cores": Part(lambda o: cores.measure(o.peers, o.rounds, o.seconds), cores.table),
    "whole": Part(lambda _: waiting.whole_runs(), waiting.whole_table),
    "goal": Part(lambda o: waiting.to_the_goal(o.peers), waiting.goal_table),
    "replay": Part(_in_turn(_replay), _replay_table),
    "populations": Part(_in_turn(_populations), _populations_table),
    "learners": Part(_in_turn(_learners), _learners_table),
    "host": Part(_in_turn(_host, 2), _host_table),
    "accelerator": Part(lambda o: accelerator.measure(o.device, o.seconds), accelerator.table),
    "resumes": Part(lambda o: resumes.measure(o.device), resumes.table),
}
