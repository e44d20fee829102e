"""How good predictions are, which rows to label, and fitting again without the source."""
