"""What makes two runs the same: their settings, their demonstrations and their code."""
