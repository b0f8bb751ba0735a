"""Where demonstrations meet an environment: what it says of their ends, and whether they fit."""
