"""Rewrites an encoder's products so that they multiply 8-bit integers.

Each token has its own scale, so a row's result does not depend on its batch. As in SmoothQuant
(Xiao et al. 2023), an input channel of size m is divided by sqrt(m), and its weights multiplied by
that. The mean error that rounding the weights causes is added back (Nagel et al. 2019).
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
import torch
from numpy.typing import NDArray
from onnx_ir.passes.common import RemoveUnusedNodesPass, TopologicalSortPass

from dakit.export.graph import save
from dakit.export.runtime import open_session

_LEVELS, _ZERO = 127, 128
_TINY = np.float32(1e-20)
_RUNTIME_OPERATORS = "com.microsoft"


class _Channels(NamedTuple):
    """What each input channel of a product held in the sample rows."""

    mean: NDArray[np.float32]
    peak: NDArray[np.float32]


def token_products(nodes: Iterable[ir.Node]) -> list[ir.Node]:
    """The products of a matrix of weights with each token or patch."""
    products = [node for node in nodes if node.op_type == "MatMul"]
    return [n for n in products if _is_matrix(n.inputs[1]) and len(_left(n).shape or ()) > 2]


def quantise(
    model: ir.Model, products: Sequence[ir.Node], samples: Iterable[Mapping[str, Any]], path: Path
) -> None:
    """Change the model in place. `samples` are inputs of one row each; `path` is for scratch."""
    inputs = list(dict.fromkeys(map(_left, products)))
    writer = _Writer(model.graph)
    for value, channels in zip(inputs, _measure(model, inputs, samples, path), strict=True):
        smoothing = np.sqrt(np.maximum(channels.peak, max(np.median(channels.peak), _TINY)))
        integers, scale = writer.round_tokens(value, smoothing)
        for node in [node for node in products if _left(node) is value]:
            writer.replace_product(node, integers, scale, smoothing, channels.mean)
    model.opset_imports[_RUNTIME_OPERATORS] = 1
    RemoveUnusedNodesPass()(model)
    TopologicalSortPass()(model)


def _left(product: ir.Node) -> Any:
    return product.inputs[0]


def _is_matrix(value: Any) -> bool:
    return value.const_value is not None and len(value.const_value.shape) == 2


def _measure(
    model: ir.Model, values: Sequence[ir.Value], samples: Iterable[Mapping[str, Any]], path: Path
) -> list[_Channels]:
    model.graph.outputs.extend(values)
    save(model, path)
    for _ in values:
        model.graph.outputs.pop()
    session, found = open_session(path, torch.get_num_threads()), []
    for sample in samples:
        tokens = (each.reshape(-1, each.shape[-1]) for each in session.run(None, sample)[1:])
        found.append([(each.mean(0), abs(each).max(0)) for each in tokens])
    by_value = (np.array(each) for each in zip(*found, strict=True))
    return [_Channels(each[:, 0].mean(0), each[:, 1].mean(0)) for each in by_value]


class _Writer:
    def __init__(self, graph: ir.Graph) -> None:
        self.graph, self._names = graph, (f"int8_{number}" for number in count())
        self.step = self.constant(np.float32(1 / _LEVELS))
        self.zero, self.last_axis = self.constant(np.uint8(_ZERO)), self.constant(np.array([-1]))

    def constant(self, array: Any) -> ir.Value:
        value = ir.val(next(self._names), const_value=ir.tensor(np.asarray(array)))
        self.graph.register_initializer(value)
        return value

    def apply(self, operator: str, *inputs: Any, domain: str = "") -> ir.Value:
        values = [each if isinstance(each, ir.Value) else self.constant(each) for each in inputs]
        node = ir.node(operator, values, domain=domain, name=next(self._names))
        node.outputs[0].name = next(self._names)
        self.graph.append(node)
        return node.outputs[0]

    def round_tokens(self, tokens: ir.Value, smoothing: Any) -> tuple[ir.Value, ir.Value]:
        """The tokens as integers, and the size that stands for 127 in each."""
        smooth = self.apply("Mul", tokens, 1 / smoothing)
        peak = self.apply("ReduceMax", self.apply("Abs", smooth), self.last_axis)
        scale = self.apply("Add", peak, _TINY)
        unit = self.apply("Div", smooth, scale)
        return self.apply("QuantizeLinear", unit, self.step, self.zero), scale

    def replace_product(
        self, node: Any, integers: ir.Value, scale: ir.Value, smoothing: Any, mean: Any
    ) -> None:
        weight = node.inputs[1].const_value.numpy()
        smooth = weight * smoothing[:, None]
        # Processors without VNNI add neighbouring products in 16 bits, which hold 255 x 128.
        sizes = np.concatenate([abs(smooth), abs(smooth[1:] + smooth[:-1])])
        steps = sizes.max(0) / _LEVELS + _TINY
        rounded = np.round(smooth / steps)
        bias, result = mean @ (weight - rounded * steps / smoothing[:, None]), node.outputs[0]
        # The layer's own bias joins the correction, which saves a pass over the result.
        (user, *others) = result.consumers()
        if not others and user.op_type == "Add" and user.inputs[1].const_value is not None:
            bias, result = bias + user.inputs[1].const_value.numpy(), user.outputs[0]
        factors = integers, rounded.astype(np.int8), self.step, steps, self.zero
        product = self.apply("MatMulIntegerToFloat", *factors, domain=_RUNTIME_OPERATORS)
        result.replace_all_uses_with(self.apply("Add", self.apply("Mul", product, scale), bias))
