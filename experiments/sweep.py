"""Run a sweep: `python experiments/sweep.py quick`. The same as `ail sweep`."""

import sys

from ail.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "sweep")
    sys.exit(main())
