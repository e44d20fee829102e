"""Scores and comparisons. Only this package reads target labels."""
