"""Films of a policy beside a demonstration."""
