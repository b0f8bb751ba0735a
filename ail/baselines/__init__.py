"""Methods that are written as a user's plug-in would be: from `ail.extend` and nothing else."""
