"""Steps, their storage, and their encoding into the batches that networks see."""
