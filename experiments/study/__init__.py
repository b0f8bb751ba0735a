"""Our own small studies: which choices matter, what memory is worth, and the four learners."""
