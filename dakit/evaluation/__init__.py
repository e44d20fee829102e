"""Scores, verdicts and prediction tables. Target labels are read here, after training."""
