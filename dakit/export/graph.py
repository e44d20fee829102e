"""Traces a model, from its encoders' inputs to its task's outputs, as one ONNX graph."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from copy import deepcopy
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.export import Exportable, cannot_export
from dakit.interfaces.network import Encoding, Head
from dakit.training.model import Model
from dakit.utils.errors import UserError

_OPSET = 20
_LOGGERS = ("torch", "torch.onnx", "torch.export", "torch.fx", "onnxscript", "onnx_ir")


class Tail(nn.Module):
    """All that follows the encoders: from each network's features to the outputs of target rows."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.networks: Any = nn.ModuleList(
            n.replaced(encoder=nn.Identity()) for n in model.networks
        )
        self.predictor, self.task = model.predictor, model.task

    def forward(self, *features: Tensor) -> Tensor:
        # Rows that name no domain are the target's, which is all that is read of a batch.
        batch, pairs = Batch(Segments([1])), zip(self.networks, features, strict=True)
        logits = [network.classify(batch, Encoding(own)).head_logits for network, own in pairs]
        return self.task.combine(torch.cat(logits), self.predictor)


class _Whole(nn.Module):
    def __init__(self, model: Model, encoders: Mapping[Any, Exportable], names: list[str]) -> None:
        super().__init__()
        self.names = names
        self.encoders = nn.ModuleList(each.module for each in encoders.values())
        self.places = [list(encoders).index(network.encoder) for network in model.networks]
        self.tail = deepcopy(Tail(model))
        _use_exportable_heads(self.tail)

    def forward(self, arrays: list[Tensor]) -> Tensor:
        inputs = dict(zip(self.names, arrays, strict=True))
        features = [encoder(**inputs) for encoder in self.encoders]
        return self.tail(*(features[place] for place in self.places))


def _use_exportable_heads(module: nn.Module) -> None:
    """In place, at any depth, since a head may hold others."""
    for name, child in list(module.named_children()):
        _use_exportable_heads(child)
        if isinstance(child, Head):
            setattr(module, name, child.exportable())


def trace(model: Model, encoders: Mapping[Any, Exportable], example: dict[str, Tensor]) -> ir.Model:
    """`example` needs two rows or more, since torch takes an axis of one for a fixed size."""
    names, arrays = list(example), list(example.values())
    whole, padded = _Whole(model, encoders, names).eval(), next(iter(encoders.values())).padded
    axes = dict(enumerate(["rows", "length"][: 1 + padded]))
    try:
        name = "probabilities" if model.task.has_classes else "outputs"
        return _as_onnx(whole, [arrays], [[axes] * len(arrays)], names, [name])
    except _UntraceableError as error:
        raise _blame(encoders, whole, arrays, error) from error


def encoder_nodes(graph: ir.Model) -> list[ir.Node]:
    """The nodes of a graph from `trace` that came from its encoders."""
    scopes = "pkg.torch.onnx.name_scopes"
    return [node for node in graph.graph if "'encoders." in node.metadata_props.get(scopes, "")]


def save(graph: ir.Model, path: Any) -> None:
    """Without the tracer's notes, which name this machine's files."""
    ClearMetadataAndDocStringPass()(graph)
    with _quietly():
        torch.onnx.ONNXProgram(graph, None).save(path)


class _UntraceableError(Exception):
    """Its message is the cause."""


def _as_onnx(
    module: nn.Module,
    inputs: Sequence[Any],
    axes: Sequence[Any],
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
) -> ir.Model:
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                module,
                tuple(inputs),
                dynamic_shapes=tuple(axes),
                input_names=input_names,
                output_names=output_names,
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise _UntraceableError(str(error.__cause__ or error).partition("\n")[0][:300]) from error
    assert program is not None
    for value in program.model.graph.inputs:
        if value.shape is not None and all(isinstance(size, int) for size in value.shape):
            raise _UntraceableError("it fixes the number of rows, as a loop over them does")
    return program.model


class _Call(nn.Module):
    """A part with its arguments but the first fixed."""

    def __init__(self, part: nn.Module, others: Sequence[Any]) -> None:
        super().__init__()
        self.part, self.others = part, others

    def forward(self, values: Tensor) -> Tensor:
        return self.part(values, *self.others)


def _blame(
    encoders: Mapping[Any, Exportable],
    whole: _Whole,
    arrays: list[Tensor],
    error: Exception,
) -> UserError:
    """The error for the first small part that fails alone, and else for the encoder."""
    kinds: dict[nn.Module, str] = {whole.tail.predictor: "predictor"}
    for network in whole.tail.networks:
        for kind in ("transform", "head", "calibration"):
            kinds |= dict.fromkeys(getattr(network, f"{kind}s"), kind)
    calls: dict[nn.Module, Any] = {}
    hooks = [part.register_forward_pre_hook(calls.__setitem__) for part in kinds]
    with torch.no_grad():
        whole(arrays)
    for hook in hooks:
        hook.remove()
    kind, culprit = "encoder", next(iter(encoders))
    for part, (values, *others) in calls.items():
        try:
            _as_onnx(_Call(part, others).eval(), [values], [{values.dim() - 2: "rows"}])
        except _UntraceableError as own:
            kind, culprit, error = kinds[part], part, own
            break
    return cannot_export(kind, culprit, f"torch cannot turn it into ONNX: {error}")


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own insides, in three ways. Each is restored afterwards."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
