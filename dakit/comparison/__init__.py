"""Grids of runs: recipes x pairs x seeds x swept values."""
