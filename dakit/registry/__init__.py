"""Finds plugins, and resolves the names that recipes use."""
