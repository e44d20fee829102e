"""Plumbing that every layer of the core may use."""
