"""Matrix products at the best rate that the CPU offers."""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dakit.utils import processor
from dakit.utils.precision import product_dtype

# Below this many multiplications, a call into oneDNN costs more than it saves.
_WORTH_ONEDNN = 2_000_000
_WORTH_PADDING = 10_000_000
# oneDNN compiles a kernel for each new shape, so token counts are rounded up to a few sizes.
_ROW_BUCKET = 256


def dtype_for(inputs: Tensor) -> torch.dtype:
    """The format in which to multiply: the run's choice, unless the inputs ask for more."""
    return product_dtype() if inputs.dtype == torch.float32 else inputs.dtype


def mixed_precision(device: torch.device, allowed: bool = True) -> torch.autocast:
    """Inside, torch's own layers multiply in bfloat16 if that is the run's choice."""
    enabled = allowed and product_dtype() == torch.bfloat16
    kind = "cuda" if device.type == "cuda" else "cpu"
    # Inside any other autocast, even a disabled one, cached weights would outlive their update.
    return torch.autocast(kind, torch.bfloat16, enabled, cache_enabled=False)


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right.T + bias`, outside autograd."""
    # oneDNN loses its lead where it must first transpose `left`.
    large = left.is_contiguous() and left.numel() * len(right) > _WORTH_ONEDNN
    if left.is_cpu and large and prefers_onednn(left.dtype):
        return _onednn_product(left, right, bias)
    return F.linear(left, right, bias)


def prefers_onednn(dtype: torch.dtype) -> bool:
    """Whether products in this format are faster in oneDNN than where torch sends them."""
    slow = dtype == torch.float32 and processor.has_slow_products()
    return slow and bool(torch.backends.mkldnn.enabled) and _has_onednn_product()


def _onednn_product(left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


@cache
def _has_onednn_product() -> bool:
    """The operator is private, so a build or release of torch may lack it or have changed it."""
    left, right = torch.arange(12, dtype=torch.float32, device="cpu").view(2, 2, 3)
    try:
        return _onednn_product(left, right, left[:, 0].clone()).equal(left @ right.T + left[:, 0])
    except (AttributeError, RuntimeError, TypeError):
        return False


def _bucketed(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """A copy in `dtype`, with rows of zeros added up to the next of a few sizes."""
    bucket = _ROW_BUCKET if len(rows) > 4 * _ROW_BUCKET else _ROW_BUCKET // 8
    padded = rows.new_empty(len(rows) + -len(rows) % bucket, *rows.shape[1:], dtype=dtype)
    padded[: len(rows)] = rows
    padded[len(rows) :] = 0
    return padded


class _BucketedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        dtype = dtype_for(inputs)
        padded, weight = _bucketed(inputs, dtype), weight.to(dtype)
        ctx.save_for_backward(padded, weight)
        return product(padded, weight)[: len(inputs)].to(inputs.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        inputs, weight = ctx.saved_tensors
        padded = _bucketed(grad, weight.dtype)
        grad_inputs = grad_weight = None
        if ctx.needs_input_grad[0]:
            grad_inputs = product(padded, weight.T.contiguous())[: len(grad)].to(grad.dtype)
        if ctx.needs_input_grad[1]:
            # In the weight's own layout, which spares a transposing copy.
            flipped = not weight.is_contiguous()
            grad_weight = product(inputs.T, padded.T).T if flipped else product(padded.T, inputs.T)
            grad_weight = grad_weight.to(grad.dtype)
        return grad_inputs, grad_weight


def _is_worth_bucketing(inputs: Tensor, weight: Tensor) -> bool:
    # An exported graph has only plain products, for any number of rows.
    tuned = inputs.is_cpu and not torch.compiler.is_exporting()
    if not tuned or inputs.numel() * len(weight) < _WORTH_PADDING:
        return False
    dtype = dtype_for(inputs)
    return dtype == torch.bfloat16 or prefers_onednn(dtype)


def dense(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` for [tokens, width], where the number of tokens changes with each batch."""
    if inputs.is_cuda and dtype_for(inputs) != inputs.dtype:
        with mixed_precision(inputs.device):
            return F.linear(inputs, weight, bias).to(inputs.dtype)
    if not _is_worth_bucketing(inputs, weight):
        return F.linear(inputs, weight, bias)
    outputs = _BucketedProduct.apply(inputs, weight)
    return outputs if bias is None else outputs + bias


class Dense(nn.Linear):
    """`nn.Linear` through `dense`, unless autocast has already chosen a format."""

    def forward(self, input: Tensor) -> Tensor:
        autocast = torch.is_autocast_enabled("cuda" if input.is_cuda else "cpu")
        if autocast or torch.compiler.is_exporting():
            return super().forward(input)
        return dense(input.flatten(0, -2), self.weight, self.bias).unflatten(0, input.shape[:-1])
