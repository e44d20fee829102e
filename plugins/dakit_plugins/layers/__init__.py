"""Tuned layers that the encoders share. They register nothing."""
