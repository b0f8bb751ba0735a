"""The host's side of a run: launching, collecting steps, evaluating and recording."""
