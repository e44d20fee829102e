"""`dakit train`, `predict`, `evaluate` and `report`."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

from dakit.cli import options
from dakit.cli.console import errors, log_to_console, results, table
from dakit.cli.options import DATA_HELP, Column, Data, Device, Overrides, Plugins, Recipe, Run
from dakit.cli.progress import progress
from dakit.utils.errors import UserError
from dakit.utils.files import replacing

if TYPE_CHECKING:
    from dakit.data.columns import Columns
    from dakit.training.model import Model

app = Typer()
log = logging.getLogger(__name__)


@app.command()
def train(
    context: Context,
    recipe: Recipe,
    source: Annotated[
        list[str], Option(metavar="DATA", help=f"Labelled rows; repeatable. {DATA_HELP}")
    ],
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run.")],
    overrides: Overrides = None,
    target: Annotated[
        str | None, Option(metavar="DATA", help="The rows to adapt to. Labels only score.")
    ] = None,
    validation: Annotated[
        str | None, Option(metavar="DATA", help="Labelled source rows to select on.")
    ] = None,
    seed: Annotated[int | None, Option(help="Short for seed=N.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    text_column: Column = None,
    label_column: Column = None,
    aspect_column: Column = None,
    plugin: Plugins = None,
) -> None:
    """Train a recipe, predict the target, and save the run."""
    from dakit.data.loading import load_domain
    from dakit.evaluation.job import Job
    from dakit.interfaces import processes
    from dakit.recipe.resolve import locate, parse_overrides
    from dakit.recipe.schema import load_recipe
    from dakit.training.folder import MANIFEST, RunFolder

    context.with_resource(processes.joined())
    path = locate(recipe)
    changes = parse_overrides(overrides or ()) | ({} if seed is None else {"seed": seed})
    if first := processes.is_first():
        RunFolder(out).check_usable(resume)
    else:
        log_to_console(logging.ERROR)
    columns = options.columns(text_column, label_column, aspect_column)
    sources = [load_domain(source[0], columns)]
    kind = sources[0].rows.kind
    sources += [load_domain(data, columns, kind) for data in source[1:]]
    loaded = load_recipe(path, kind, changes)
    target_domain, validation_domain = (
        None if data is None else load_domain(data, columns, kind) for data in (target, validation)
    )
    log.info("%s", f"{recipe}: {loaded.description}" if loaded.description else recipe)
    for role, domain in (*(("Source", each) for each in sources), ("Target", target_domain)):
        if domain is not None:
            log.info("%s %s", role, domain.summary())
    job = Job.of(loaded, sources, target_domain, validation_domain, columns)
    if not first:
        job.assist()
        return
    try:
        with progress() as show:
            metrics = job.run(out, resume, lambda at: show(at.label, at.share, 1))
    except (KeyboardInterrupt, OSError):
        if (out / MANIFEST).exists():
            errors("Training stopped. To go on, repeat the command with --resume.")
        raise
    errors(f"Saved the run in {out}")
    blocks = {"source validation": metrics["source_validation"], "target": metrics.get("target")}
    _print_scores(blocks, metrics["collapsed_to"])


@app.command()
def predict(
    context: Context,
    run: Run,
    data: Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, standard output.")] = None,
    text_column: Column = None,
    aspect_column: Column = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Write CSV with one row for each row of DATA, in order."""
    from dakit.data.loading import load_chunks
    from dakit.evaluation.predictions import Survey

    if out and out.exists() and Path(data).resolve() in (out.resolve(), out.resolve().parent):
        raise UserError(f"--out {out} is the input. Choose another file.")
    model, columns = _open(run, options.columns(text_column, None, aspect_column), device)
    survey, done = Survey(context.with_resource(TemporaryFile())), 0  # noqa: SIM115
    for chunk in load_chunks(data, columns, model.kind):
        survey.add(chunk)
    with _output(out) as write, progress(bar=bool(out)) as show:
        show("predicting", 0, survey.rows or 1)
        for rows, lines in survey.csv(model):
            write(lines)
            show("predicting", done := done + rows, survey.rows or 1)
    left_out = [f"{count:,} left out: {cause}" for cause, count in survey.problems.items()]
    errors(
        "; ".join([f"{data}: {survey.rows - survey.problems.total():,} rows predicted", *left_out])
    )


@contextmanager
def _output(path: Path | None) -> Iterator[Callable[[str], object]]:
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A device or pipe is written to, never replaced.
        special = path.exists() and not path.is_file()
        with (
            nullcontext(path) if special else replacing(path.resolve()) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file.write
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
        Literal["source", "target"], Option(help="Which of the recipe's label maps applies.")
    ] = "target",
    text_column: Column = None,
    label_column: Column = None,
    aspect_column: Column = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Score a run on the labelled rows of DATA."""
    from dakit.data.columns import missing_column
    from dakit.data.loading import load_domain
    from dakit.evaluation.metrics import collapsed_to, score, unknown_labels

    columns = options.columns(text_column, label_column, aspect_column)
    model, columns = _open(run, columns, device)
    domain = load_domain(data, columns, model.kind)
    errors(domain.summary())
    domain = domain.relabelled(getattr(model.architecture.data, f"{labels}_labels")).labelled()
    if not domain:
        raise missing_column("label", domain.table, data)
    if message := unknown_labels(domain, model.classes):
        log.warning("%s", message)
    probabilities = model.probabilities(domain.rows)
    scores = score(domain.labels, probabilities, model.classes)
    collapse = collapsed_to(probabilities, model.classes)
    if as_json:
        results(json.dumps(scores | ({"collapsed_to": collapse} if collapse else {}), indent=2))
    else:
        _print_scores({data: scores}, collapse)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="RUN_OR_DIR", help="A run, or a comparison's --out.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default report.html there.")
    ] = None,
) -> None:
    """Write one self-contained HTML page that shows what happened."""
    from dakit.report.page import render
    from dakit.training.folder import RunFolder

    page, out = render(folder), out or RunFolder(folder).file("report.html")
    with _output(out) as write:
        write(page)
    results(str(out))


def _open(run: Path, columns: "Columns", device: str) -> tuple["Model", "Columns"]:
    """Column names given at training time still hold."""
    from dakit.data.columns import Columns
    from dakit.training.folder import MANIFEST, RunFolder
    from dakit.training.model import Model

    model, folder = Model.load(run, device), RunFolder(run)
    with folder.reading(MANIFEST):
        return model, columns + Columns(**folder.manifest()["columns"])


def _print_scores(blocks: dict[str, dict[str, Any] | None], collapse: str | None) -> None:
    rows = [["", "rows", "accuracy", "macro-F1", "RMSE"]]
    for name, scores in blocks.items():
        if scores:
            own = [f"{scores[key]:.1%}" for key in ("accuracy", "macro_f1")]
            majority = [f"{scores[f'majority_{key}']:.1%}" for key in ("accuracy", "macro_f1")]
            rmse = f"{scores['rmse']:.3f}" if "rmse" in scores else ""
            rows += [
                [name, f"{scores['rows']:,}", *own, rmse],
                ["  majority class", "", *majority, ""],
            ]
    table(rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows])
    if collapse:
        results(
            f"COLLAPSED: nearly every row is predicted as {collapse!r}, so do not rely on this "
            "model. Train for longer, or lower the weights of the adaptation losses."
        )
