"""Spreads one run over the processes that `torchrun` starts.

Each process encodes a share of a batch's rows, and all then hold the whole encoding. Heads, terms
and adversaries therefore see the same batch as in one process, and need no code of their own.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import ENCODE, Encoder, Encoding
from dakit.training.randomness import own_generators, reseed

T = TypeVar("T")
_count = ContextVar("processes", default=1)
# One process may spend hours on work that another finds in its cache.
_PATIENCE = timedelta(days=1)


@contextmanager
def joined() -> Iterator[None]:
    """Inside, all the processes must take the same steps. Without torchrun it does nothing."""
    if not (dist.is_available() and dist.is_torchelastic_launched()):
        yield
        return
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    # NCCL refuses two processes on one GPU; gloo takes them, through the host.
    nccl = int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=_PATIENCE)
    token, encoding = _count.set(dist.get_world_size()), ENCODE.set(encode)
    try:
        yield
    finally:
        _count.reset(token)
        ENCODE.reset(encoding)
        dist.destroy_process_group()


@contextmanager
def alone() -> Iterator[None]:
    """For work that the other processes take no part in."""
    token = _count.set(1)
    try:
        yield
    finally:
        _count.reset(token)


def count() -> int:
    return _count.get()


def is_first() -> bool:
    """The first process alone keeps the run folder."""
    return count() == 1 or dist.get_rank() == 0


def from_first(compute: Callable[[], T]) -> T:
    """What the first process computes, in all of them."""
    box: list[Any] = [compute() if is_first() else None]
    if count() > 1:
        dist.broadcast_object_list(box)
    return box[0]


def copy_first(module: nn.Module) -> None:
    """Give every process the first one's weights and buffers."""
    for tensor in module.state_dict().values() if count() > 1 else ():
        dist.broadcast(copy := tensor.contiguous(), 0)
        tensor.copy_(copy)


def encode(encoder: Encoder, batch: Batch, key: tuple[int, ...] = ()) -> Encoding:
    """`encoder(batch)`. Batch normalisation needs all the rows, so then each process does all.

    `key` tells this pass from the epoch's others, for its dropout masks.
    """
    if not 1 < count() <= len(batch) or (encoder.training and _normalises_batches(encoder)):
        return encoder(batch)
    rank, rows = dist.get_rank(), cuts(batch, count())
    # The shares need dropout masks of their own, and all that follows needs the same ones.
    with own_generators(batch.layout.device):
        reseed(torch.initial_seed(), rank, *key)
        own = encoder(batch.part(slice(rows[rank], rows[rank + 1])))
    tokens = batch.layout.offsets[rows].tolist()
    streams = {name: _Gather.apply(stream, tokens) for name, stream in own.tokens.items()}
    return type(own)(_Gather.apply(own.features, rows), streams)


def average_gradients(parameters: Sequence[nn.Parameter]) -> None:
    if count() == 1:
        return
    grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    # A layer that only some rows use may have a gradient in only some processes.
    reached = torch.tensor([p.grad is not None for p in parameters], dtype=torch.int32)
    flat = nn.utils.parameters_to_vector([grad.contiguous() for grad in grads]).div_(count())
    dist.all_reduce(flat)
    dist.all_reduce(reached)
    means = flat.split([p.numel() for p in parameters])
    for parameter, grad, mean, used in zip(parameters, grads, means, reached.tolist(), strict=True):
        parameter.grad = grad.copy_(mean.view(grad.shape)) if used else None


def _normalises_batches(encoder: nn.Module) -> bool:
    return any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in encoder.modules())


def cuts(batch: Batch, shares: int) -> list[int]:
    """Where the shares' rows start and end: about as many tokens each, and at least a row."""
    costs, ranks = (batch.layout.lengths + 1).cumsum(), np.arange(shares + 1)
    even = costs.searchsorted(costs[-1] * ranks / shares, side="right")
    extra = np.maximum.accumulate(even - ranks).clip(0, len(batch) - shares)
    return (extra + ranks).tolist()


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor, cuts: Sequence[int]) -> Tensor:
        whole, shares = own.new_empty(cuts[-1], *own.shape[1:]), [slice(*s) for s in pairwise(cuts)]
        ctx.own, ctx.count = shares[dist.get_rank()], len(shares)
        whole[ctx.own] = own
        for rank, share in enumerate(shares):
            dist.broadcast(whole[share], rank)
        return whole

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        # Scaled so that the mean of the processes' gradients is the sum over the shares.
        return grad[ctx.own] * ctx.count, None
