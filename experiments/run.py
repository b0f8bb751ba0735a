"""Train one agent: `python experiments/run.py --env hopper`. The same as `ail run`."""

import sys

from ail.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "run")
    sys.exit(main())
