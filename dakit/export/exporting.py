"""Writes a model's export, and keeps it only if it predicts as the model does."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dakit.data.columns import Columns
from dakit.data.raw import RawData
from dakit.export import graph, int8, runtime
from dakit.export.checking import Agreement, Sample, compare
from dakit.export.native import add_native
from dakit.export.standalone import standalone
from dakit.interfaces.export import Exportable, Script, part_name
from dakit.runs.folder import json_bytes
from dakit.training.isolation import isolated
from dakit.training.model import Model
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

_IN_FLOAT32 = {"precision": "float32"}
_DRAFT = ".draft"
_DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn"}
_INT8_SAME_CLASS = 0.99


def export_model(
    model: Model, out: Path, columns: Columns, in_int8: bool = False, check: RawData | None = None
) -> None:
    """`model` is on the CPU, and may be changed. `columns` are its run's names for each role."""
    if not model.knows_columns:
        raise UserError("This run does not know its columns, so it cannot be exported. Retrain it.")
    with _new_folder(out) as draft, isolated("cpu"):
        notes = _write(model, draft, columns, in_int8, check)
    for note in notes:
        log.info("%s", note)


def _write(
    model: Model, folder: Path, columns: Columns, in_int8: bool, check: RawData | None
) -> list[str]:
    """Returns what the user should know."""
    kind, precision = model.modality.kind, model.architecture.precision
    model = replace(model, architecture=model.architecture.model_copy(update=_IN_FLOAT32))
    distinct = dict.fromkeys(network.encoder for network in model.networks)
    encoders = {encoder: encoder.exportable(model.preprocessor, kind) for encoder in distinct}
    first = next(iter(encoders.values()))
    _write_code(model, first.script, columns, folder)
    samples = [Sample.of("synthetic rows", model.modality.probes(), model)]
    if check:
        samples.append(Sample.of(f"rows of {check.name}", check.tables, model))

    inputs = _inputs_by_row(first, samples[0])
    longest = max(inputs, key=lambda row: sum(array.size for array in row.values()))
    example = {name: torch.tensor(array.repeat(2, 0)) for name, array in longest.items()}
    traced, notes = graph.trace(model, encoders, example), list(first.notes)
    products = int8.token_products(graph.encoder_nodes(traced)) if in_int8 else []
    graph.save(traced, folder / runtime.GRAPH)
    # With int8 the user's rows are run once, in the end.
    agreements = compare(folder, samples[:1] if products else samples, model.task)
    _require_rounding_only(agreements)
    if products:
        int8.quantise(traced, products, inputs, folder / runtime.GRAPH)
        (folder / f"{runtime.GRAPH}.data").unlink(missing_ok=True)
        graph.save(traced, folder / runtime.GRAPH)
        _require_close(agreements := compare(folder, samples, model.task))
        if not check:
            notes.append("int8 changes a few predictions. To count them on your rows, add --check.")
    elif in_int8:
        name = part_name(next(iter(encoders)))
        notes.append(f"int8 is for transformers' layers. This {name} has none, and stays float32.")
    if precision != "float32":
        notes.append(
            f"The export and its check are in float32. With the run's precision ({precision}), "
            "`predict` may use bfloat16, which can change a close call."
        )
    if first.native:
        notes.append(add_native(first.native, model, samples, folder))
    return [*(f"Checked on {agreement}." for agreement in agreements), *notes]


def _write_code(model: Model, encoder: Script, columns: Columns, folder: Path) -> None:
    """All but the graph: the scripts, with their settings and their files."""
    modality, task = model.modality, model.task
    scripts = {"modality": modality.exportable(), "encoder": encoder, "task": task.exportable()}
    settings: dict[str, Any] = {
        "kind": modality.kind,
        "labels": list(task.classes),
        "width": task.width,
        "roles": {role: [*getattr(columns, role, ()), role] for role in modality.roles},
    }
    texts: dict[str, str] = {}
    for part, script in scripts.items():
        name, options = script.function.__name__, dict(script.settings)
        settings[part] = {"function": name, "files": list(script.files), "settings": options}
        texts |= script.files
    roots = [runtime.Model, runtime.read_file, *(script.function for script in scripts.values())]
    code = standalone(roots, "Runs the model in this folder: see `Model`. dakit wrote this file.")
    texts |= {
        "runtime.py": code.source,
        "predict.py": files(__package__).joinpath("predict.py.template").read_text("utf-8"),
        "requirements.txt": "".join(f"{_DISTRIBUTIONS.get(m, m)}\n" for m in code.modules),
    }
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    (folder / runtime.SETTINGS).write_bytes(json_bytes(settings))


def _inputs_by_row(encoder: Exportable, sample: Sample) -> list[Mapping[str, np.ndarray[Any, Any]]]:
    singles = (row for rows in sample.rows for row in rows.chunks(1))
    return [inputs for row in singles for _, inputs in encoder.script(row.columns)]


def _require_rounding_only(agreements: Sequence[Agreement]) -> None:
    for agreement in agreements:
        if not agreement.within_rounding:
            raise UserError(
                f"The export does not predict as the model does, so it is not kept. Of {agreement}."
            )


def _require_close(agreements: Sequence[Agreement]) -> None:
    """Many synthetic rows are close calls, so only the user's must keep their classes."""
    for number, agreement in enumerate(agreements):
        same = agreement.same_class
        changed = number > 0 and same is not None and same.mean() < _INT8_SAME_CLASS
        if changed or not agreement.close_on_average:
            raise UserError(
                f"int8 changes this model too much, so it is not kept. Of {agreement}.\n"
                "Export it without int8."
            )


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """Gives a draft, whose files move into `out` if all goes well. Otherwise nothing is left."""
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out} exists and is never overwritten. Export to a new or empty folder.")
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    # If another export has got here first, this fails.
    (draft := out / _DRAFT).mkdir(parents=True)
    try:
        yield draft
        for path in list(draft.iterdir()):
            path.rename(out / path.name)
        made = []
    finally:
        shutil.rmtree(draft)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
