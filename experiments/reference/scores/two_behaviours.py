"""Record demonstrations of two behaviours: seven episodes of one run, and four of another."""

import argparse
from pathlib import Path

import ail
from ail.demos.saving import save_episodes
from ail.training.evaluation import record

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("first", "second", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    policies = {7: ail.load_policy(given.first), 4: ail.load_policy(given.second)}
    episodes = [e for n, policy in policies.items() for e in record(policy, policy.make_env, n, 0)]
    save_episodes(episodes, given.out, "Two behaviours.")
    print(
        "Returns:", ", ".join(f"{sum(e.rewards):,.0f}" for e in episodes if e.rewards is not None)
    )
