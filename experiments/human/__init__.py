"""Scripts behind the figures on demonstrations by people."""
