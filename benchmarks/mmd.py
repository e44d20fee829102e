"""Times multi-kernel MMD, forward and backward, beside skada's and pytorch-adapt's."""

import sys
from functools import partial
from typing import Any

import torch
from timing import in_a_process, in_turns, show

WIDTH = 128
CONTENDERS = ("dakit", "pytorch-adapt", "skada")


def loss_of(name: str) -> Any:
    """Each with five kernels, over all pairs of rows."""
    scales = 2.0 ** torch.arange(-2, 3)
    if name == "skada":
        from skada.deep.losses import dan_loss

        return partial(dan_loss, sigmas=(16 * scales).tolist())
    if name == "pytorch-adapt":
        from pytorch_adapt.layers import MMDLoss

        return MMDLoss(scales, mmd_type="quadratic")
    from dakit_plugins.alignment.kernels import Mmd

    return Mmd().loss


def passes(name: str, rows: int, repeats: int) -> Any:
    loss, domains = loss_of(name), torch.randn(2, rows, WIDTH)
    source, target = (domain.clone().requires_grad_() for domain in domains)
    return lambda: [loss(source, target).backward() for _ in range(repeats)]


def main() -> None:
    show("rows a domain", *(f"{name}, ms" for name in CONTENDERS), "lead")
    for rows in (32, 128, 512, 1024, 4096):
        repeats = max(2**18 // rows**2, 1)
        seconds = in_turns({name: passes(name, rows, repeats) for name in CONTENDERS}, 3)
        ours, *peers = (1000 * each / repeats for each in seconds.values())
        show(rows, ours, *peers, min(peers) / ours)
    show("peak memory above that at 32 rows, GB", "4,096 rows")
    for name in CONTENDERS:
        least, most = (in_a_process(__file__, name, rows).peak_gb for rows in (32, 4096))
        show(name, most - least)


if __name__ == "__main__":
    passes(sys.argv[1], int(sys.argv[2]), 1)() if sys.argv[1:] else main()
