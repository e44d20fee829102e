"""Kernels for the CPU. Each public layer has a plain PyTorch path beside them."""
