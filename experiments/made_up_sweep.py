"""Write the wide sweep as if it had run, with made-up scores, to time the tools that read it.

Each run has its real settings. Its score is noise, plus a little for the AIRL reward.
"""

import argparse
import json
import random

import yaml

from ail.runs.formats import VERSIONS
from ail.runs.sweep import SweepDirectory
from ail.settings.tree import dump
from ail.sweeps.file import read_sweep
from ail.sweeps.launch import propose
from ail.sweeps.plan import extend


def main() -> None:
    """Write the plan and every run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", metavar="DIR")
    parser.add_argument("trials", type=int, help="each has five runs")
    options = parser.parse_args()
    sweep, noise = SweepDirectory(options.out), random.Random(0)
    sweep.path.mkdir(parents=True)
    proposal = propose(read_sweep("wide", {"trials": options.trials}), sweep, dry=True)
    sweep.write_plan(plan := extend(None, proposal.plan, proposal.design, 1))
    # The files are written without waiting for the disk, as a run directory's own methods do.
    for (run,) in plan.populations:
        trial, folder = plan.trials[run.trial], sweep.run(run).path
        score = noise.random() + 0.1 * (trial.drawn["reward.function"] == "airl")
        config = {"format_version": VERSIONS["config"], **dump(proposal.design.config(trial, run))}
        result = {"format_version": VERSIONS["result"], "status": "finished", "steps": 10**6}
        scores = {"final_score": score, "average_score": 0.55 * score, "final_return": 3000 * score}
        rows = (
            {
                "step": i * 10**5,
                "return": 300 * i * score,
                "score": i * score / 10,
                "train_seconds": i,
            }
            for i in range(1, 11)
        )
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
        (folder / "evaluations.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (folder / "result.json").write_text(json.dumps(result | scores))


if __name__ == "__main__":
    main()
