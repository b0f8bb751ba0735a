"""Our own small studies: which choices matter, the learners, and a reward's transfer."""
