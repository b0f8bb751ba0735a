"""Opening a finished run: its policy, networks and reward, and warm starts from it."""
