"""The locomotion tasks and their stepping in batches."""
