"""A fit from data to model, and the run folder that keeps it."""
