"""The commands. Each imports its work when called, so that `ail --help` starts no backend."""
