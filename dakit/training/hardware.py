"""Fits a run to the machine."""

import re

import torch

from dakit.utils import processor
from dakit.utils.errors import UserError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise UserError(f"device: {name!r} is unknown. Choose auto, cpu, cuda or cuda:N.")
    if not is_present(name):
        raise UserError(f"device: this machine has no {name}. Use device=auto.")
    return torch.device(name)


def is_present(name: str) -> bool:
    device = torch.device(name)
    return device.type == "cpu" or (device.index or 0) < torch.cuda.device_count()


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 only where the hardware multiplies it faster."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        with torch.cuda.device(device):
            faster = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        faster = processor.has_fast_bfloat16()
    return torch.bfloat16 if faster else torch.float32
