"""Aspect-level encoders and side tasks."""
