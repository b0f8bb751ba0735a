"""How a learner's rows are drawn from replay, when its updates fall due, and how much is kept."""
