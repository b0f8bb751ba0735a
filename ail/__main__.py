"""`python -m ail`."""

import sys

from ail.cli.main import main

sys.exit(main())
