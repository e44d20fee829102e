"""A model as the two files of a run that hold it, and back. They reveal no row and run no code."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError
from torch import Tensor, nn

from dakit.data.domain import Domain
from dakit.data.raw import RawData
from dakit.interfaces.modality import Modality
from dakit.interfaces.network import Encoder, Network, Preprocessor
from dakit.interfaces.stages import Calibration, Fitted, FittedHead, Transform
from dakit.interfaces.task import Task
from dakit.recipe.blocks import Block, read_block
from dakit.recipe.resolve import written_type
from dakit.recipe.schema import Architecture
from dakit.recipe.specs import ComponentSpec, parse_spec
from dakit.recipe.validation import problems_in, validate
from dakit.registry.catalog import catalog
from dakit.registry.kinds import kind_of
from dakit.runs.folder import MANIFEST, RECIPE, SETTINGS, WEIGHTS, RunFolder, json_bytes
from dakit.runs.migrations import columns_of, current_settings
from dakit.training.hardware import choose_device
from dakit.training.isolation import isolated
from dakit.training.model import Model
from dakit.training.preparation import build_head
from dakit.utils.errors import UserError

OWN_ENCODER = "module-given-in-python"
_PREPROCESSOR = "preprocessor."
Written = dict[str, Any]
"""A component's `type` and options."""


class _Learnt(BaseModel):
    component: Written
    state: dict[str, Any] | None
    """None if a run of format 1 did not keep it."""


class _Layout(BaseModel):
    """The parts of one network."""

    encoder: NonNegativeInt
    """The first network with this encoder, under which its weights are saved."""
    features: PositiveInt
    transforms: list[Written]
    heads: list[Written | None]
    """None stands for the recipe's head."""
    calibrations: list[Written]


class Settings(BaseModel):
    """The content of `model.json`."""

    modality: _Learnt
    task: _Learnt
    networks: list[_Layout]
    origin: list[_Layout] = []
    """The networks of the model's origin, whose numbers follow those of its own."""
    python: dict[str, Any] = {}
    """What an estimator needs to give back its caller's types."""
    preprocessor: dict[str, Any]


def model_files(model: Model, python: Mapping[str, Any] | None = None) -> dict[str, bytes]:
    tensors, plain = dict(_modules(model).state_dict()), {}
    for name, value in model.preprocessor.state().items():
        if isinstance(value, Tensor):
            tensors[_PREPROCESSOR + name] = value
        else:
            plain[name] = value
    encoders = [network.encoder for network in _all_networks(model)]
    widths = [*model.widths, *(model.origin.widths if model.origin else ())]
    layouts = [
        _Layout(
            encoder=encoders.index(network.encoder),
            features=width,
            transforms=list(map(_written, network.transforms)),
            heads=[_written(head) if isinstance(head, Fitted) else None for head in network.heads],
            calibrations=list(map(_written, network.calibrations)),
        )
        for network, width in zip(_all_networks(model), widths, strict=True)
    ]
    modality, task = (
        _Learnt(component=x.spec, state=x.state()) for x in (model.modality, model.task)
    )
    if not model.knows_columns:
        modality.state = None
    settings = Settings(
        modality=modality,
        task=task,
        networks=layouts[: len(model.networks)],
        origin=layouts[len(model.networks) :],
        python=dict(python or {}),
        preprocessor=plain,
    )
    # Copies, since safetensors refuses tensors that share memory.
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    return {WEIGHTS: safetensors.torch.save(copies), SETTINGS: json_bytes(settings.model_dump())}


def load_model(path: Path, device: str = "auto", encoder: ComponentSpec | None = None) -> Model:
    """Needs the plugins of the model's own parts, and none that only trained it."""
    folder = RunFolder(path)
    settings, tensors = read_model(folder)
    with folder.reading(RECIPE) as file:
        recipe = read_block(file)
    return build_model(recipe, settings, tensors, str(path), device, encoder)


def read_model(folder: RunFolder) -> tuple[Settings, dict[str, Tensor]]:
    with folder.reading(MANIFEST):
        version = folder.manifest()["format"]
    if not folder.file(WEIGHTS).exists() and not folder.finished:
        raise UserError(f"{folder.path} is unfinished. Repeat its train command with --resume.")
    with folder.reading(WEIGHTS) as file:
        # From bytes: a mapped file would change the model when overwritten, and lock on Windows.
        tensors = safetensors.torch.load(file.read_bytes())
    with folder.reading(SETTINGS):
        plain = current_settings(folder.read_json(SETTINGS), tensors, version)
        return Settings.model_validate(plain), tensors


def build_model(
    recipe: Block,
    settings: Settings,
    tensors: dict[str, Tensor],
    name: str,
    device: str = "auto",
    encoder: ComponentSpec | None = None,
) -> Model:
    """`encoder` stands for a module that was given in Python. `name` is the run's, for errors."""
    block = recipe.only(Architecture.model_fields)
    if encoder:
        block["encoder"] = encoder
    elif written_type(block, "encoder") == OWN_ENCODER:
        raise UserError(
            "This run's encoder is your own module: use dakit.load(RUN, encoder=module)."
        )
    architecture = validate(Architecture, block, str(Path(name, RECIPE)))
    modality, task = _restored(Modality, settings.modality), _restored(Task, settings.task)
    own = {key: tensors.pop(key) for key in list(tensors) if key.startswith(_PREPROCESSOR)}
    state = {key.removeprefix(_PREPROCESSOR): tensor for key, tensor in own.items()}
    with isolated("cpu"):
        preprocessor: Preprocessor = architecture.encoder.build().preprocessor()
        preprocessor.load_state(settings.preprocessor | state)
        networks = _untrained_networks(architecture, preprocessor, settings, task.width)
        predictor = architecture.predictor.build()
        if task.has_classes:
            predictor.setup(torch.ones(task.width))
        widths, chosen = [layout.features for layout in settings.networks], choose_device(device)
        model = Model(
            architecture,
            modality,
            task,
            preprocessor,
            predictor,
            networks[: len(widths)],
            widths,
            chosen,
            settings.modality.state is not None,
        )
        if earlier := [layout.features for layout in settings.origin]:
            origin = replace(model, networks=networks[len(widths) :], widths=earlier)
            model = replace(model, origin=origin)
        try:
            _modules(model).load_state_dict(tensors)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(
                f"{Path(name, WEIGHTS)} does not fit {RECIPE} and {SETTINGS}, or a plugin has "
                f"changed its layers ({cause})."
            ) from error
    for module in (predictor, *networks):
        module.to(chosen).eval()
    return model


def read_domain(model: Model, raw: RawData) -> Domain:
    """New rows, read as the source was."""
    if not model.knows_columns:
        model.modality.load_state(columns_of(raw.tables[0]))
    return Domain.of(raw, model.modality)


def _untrained_networks(
    architecture: Architecture, preprocessor: Preprocessor, settings: Settings, outputs: int
) -> list[Network]:
    encoders: dict[int, Encoder] = {}
    networks = []
    for layout in (*settings.networks, *settings.origin):
        if layout.encoder not in encoders:
            encoders[layout.encoder] = architecture.encoder.build()
            encoders[layout.encoder].setup(preprocessor)
        heads = [
            _built(FittedHead, head) if head else build_head(architecture, layout.features, outputs)
            for head in layout.heads
        ]
        transforms = [_built(Transform, each) for each in layout.transforms]
        calibrations = [_built(Calibration, each) for each in layout.calibrations]
        networks.append(Network(encoders[layout.encoder], heads, transforms, calibrations))
    return networks


def _all_networks(model: Model) -> list[Network]:
    return [*model.networks, *(model.origin.networks if model.origin else ())]


def _modules(model: Model) -> nn.Module:
    """All that has weights, with an encoder that networks share only under the first of them."""
    groups, seen = nn.ModuleList(), set[nn.Module]()
    for network in _all_networks(model):
        parts = {name: part for name, part in network.named_children() if part not in seen}
        groups.append(nn.ModuleDict(parts))
        seen.add(network.encoder)
    return nn.ModuleDict({"predictor": model.predictor, "groups": groups})


def _written(part: Any) -> Written:
    """A part that a stage made in code has no spec, and is saved under its name alone."""
    if "spec" in vars(part):
        return part.spec
    reference = f"{type(part).__module__}:{type(part).__name__}"
    for entry in catalog().all(kind_of(type(part)) or ""):
        if entry.reference == reference:
            return {"type": entry.name}
    raise UserError(f"{type(part).__name__} is part of the model, so its plugin must register it.")


def _built(interface: type, written: Written) -> Any:
    try:
        return parse_spec(interface, written).build()
    except ValidationError as error:
        causes = "; ".join(cause for _, cause in problems_in(error))
        raise UserError(f"The run's {interface.__name__} cannot be built: {causes}") from error


def _restored(interface: type, learnt: _Learnt) -> Any:
    component = _built(interface, learnt.component)
    if learnt.state is not None:
        component.load_state(learnt.state)
    return component
