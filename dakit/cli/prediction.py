"""`dakit predict`, `evaluate` and `report`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from dakit.cli import options
from dakit.cli.console import errors, results, table
from dakit.cli.options import Data, Device, Format, Plugins, Run
from dakit.cli.progress import progress
from dakit.utils.errors import UserError

app = Typer()


@app.command()
def predict(
    context: Context,
    run: Run,
    data: Data,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file; by default, standard output.")
    ] = None,
    text_column: options.TextColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Write CSV with one row for each row of DATA, in order."""
    from dakit.assessment.labelled import without_pick_columns
    from dakit.data.loading import read_chunks
    from dakit.evaluation.predictions import ChunkSpool
    from dakit.runs.opened import OpenedRun
    from dakit.runs.outputs import check_predictions_file
    from dakit.runs.saving import read_domain

    given = options.columns(text_column, None, aspect_column, image_column)
    model = (opened := OpenedRun.of(run, given, device)).model
    spool, done = ChunkSpool(context.with_resource(TemporaryFile())), 0  # noqa: SIM115
    for raw in read_chunks(data, opened.columns, format):
        if out and not spool.chunks:
            check_predictions_file(out, raw.paths, opened.file_digests)
        spool.add(read_domain(model, without_pick_columns(raw)))
    given.check_found(spool.columns, model.modality.roles)
    with _output(out) as write, progress(bar=bool(out)) as show:
        show("predicting", 0, spool.rows or 1)
        for rows, lines in spool.csv(model):
            write(lines)
            show("predicting", done := done + rows, spool.rows or 1)
    errors(
        "; ".join(
            [f"{data}: {spool.rows - spool.problems.total():,} rows predicted", *spool.remarks()]
        )
    )


@contextmanager
def _output(path: Path | None) -> Iterator[Callable[[str], object]]:
    from dakit.runs.outputs import writing

    if path is not None:
        with writing(path) as write:
            yield write
    elif sys.stdout.isatty():
        yield lambda lines: results(lines.removesuffix("\n"))
    else:
        yield lambda lines: sys.stdout.buffer.write(lines.encode())


@app.command()
def evaluate(
    run: Run,
    data: Data,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    labels: Annotated[
        Literal["source", "target"],
        Option(help="The domain that DATA is from, which decides its label map and transforms."),
    ] = "target",
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Score a run on the labelled rows of DATA."""
    from dakit.assessment.labelled import read_input
    from dakit.evaluation.labelling import check_scorable, target_labels
    from dakit.evaluation.metrics import collapsed_to, score, score_table
    from dakit.runs.concluding import unseen_labels
    from dakit.runs.opened import OpenedRun
    from dakit.runs.run import trained_rows
    from dakit.runs.saving import read_domain

    given = options.columns(text_column, label_column, aspect_column, image_column)
    model = (opened := OpenedRun.of(run, given, device)).model
    raw = read_input(data, opened.columns, format)
    given.check_found(raw.cells.columns, model.modality.roles)
    domain = target_labels(read_domain(model, raw), model.architecture.data, model.task, labels)
    errors(domain.summary(labels))
    if not (known := domain.labelled()):
        raise domain.no_labels()
    trained = trained_rows(opened.records, opened.folder)
    if not (labelled := unseen_labels(known, trained).labelled()):
        raise UserError(f"{data}: all its labelled rows trained this model. Give other rows.")
    if left_out := len(known) - len(labelled):
        errors(f"{left_out:,} rows were given with --labelled, so they are not scored.")
    check_scorable(labelled, model.task)
    outputs = model.outputs(labelled.rows, in_target=labels == "target")
    scores, collapse = (
        score(labelled.labels, outputs, model.task),
        collapsed_to(outputs, model.task),
    )
    if as_json:
        results(json.dumps(scores | ({"collapsed_to": collapse} if collapse else {}), indent=2))
        return
    table(score_table({data: scores}))
    if collapse:
        results(f"COLLAPSED: nearly every row gets {collapse!r}.")


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="RUN_OR_DIR", help="A run, or a comparison's --out.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default report.html there.")
    ] = None,
) -> None:
    """Write one self-contained HTML page that shows what happened."""
    from dakit.report.page import is_report, render
    from dakit.runs.folder import RunFolder
    from dakit.runs.outputs import check_output

    page, out = render(folder), out or RunFolder(folder).file("report.html")
    check_output(out, "a report", is_report)
    with _output(out) as write:
        write(page)
    results(str(out))
