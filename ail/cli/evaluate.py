"""`ail eval`."""

import argparse
import dataclasses
from typing import Any

from ail.acme import play
from ail.benchmark.score import ScoreScale
from ail.cli.options import check_roll_out_flags, describe
from ail.errors import InputError
from ail.saved.policy import load_policy
from ail.settings.files import parse_assignment
from ail.training.evaluation import fresh_seeds, summarise


def command(options: argparse.Namespace) -> int:
    """Evaluate the policy. Nothing is written."""
    check_roll_out_flags(options)
    policy = _elsewhere(load_policy(options.run, options.env), options.set)
    seeds = fresh_seeds(policy, options.seed, options.episodes)
    action_seed = options.seed if options.sample else None
    found = summarise(policy, play(policy, policy.make_env(), seeds, action_seed))
    outcome = describe(found.score, found.mean_return, found.success, found.success_at_end)
    digits = 0 if abs(found.mean_return) >= 10 else 2
    print(
        f"{policy.env} at step {policy.step_count:,}: {outcome} over "
        f"{options.episodes} episodes; standard deviation {found.return_deviation:,.{digits}f}, "
        f"mean length {found.length:,.0f}, terminated {found.falls}"
    )
    return 0


def _elsewhere(policy: Any, assignments: list[str]) -> Any:
    """Return the policy with its environment changed, and with no scale to score it on if so."""
    keywords = policy.make_env.keywords
    for key, value in (item for text in assignments for item in parse_assignment(text).items()):
        if not key.startswith("env_kwargs."):
            raise InputError(f"{key} cannot be changed here. Set env_kwargs.NAME.")
        keywords = keywords.updated({key.removeprefix("env_kwargs."): value}, "env_kwargs")
    if keywords == policy.make_env.keywords:
        return policy
    maker = dataclasses.replace(policy.make_env, keywords=keywords)
    return dataclasses.replace(policy, make_env=maker, score_scale=ScoreScale())
