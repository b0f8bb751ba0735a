"""Our tasks, any Gymnasium environment, and their stepping in batches."""
