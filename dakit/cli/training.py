"""`dakit train`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from dakit.cli import options
from dakit.cli.console import errors, log_to_console
from dakit.cli.options import DATA_HELP, Format, Overrides, Plugins, Recipe
from dakit.cli.progress import progress

app = Typer()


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
        str | None,
        Option(
            metavar="DATA",
            help="The rows to adapt to and predict. Any labels are used only to score the result.",
        ),
    ] = None,
    labelled: options.Labelled = None,
    validation: Annotated[
        str | None,
        Option(metavar="DATA", help="Labelled source rows on which to choose the best epoch."),
    ] = None,
    seed: Annotated[int | None, Option(help="Short for seed=N.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    plugin: Plugins = None,
) -> None:
    """Train a recipe, predict the target, and save the run."""
    from dakit.assessment.labelled import read_input
    from dakit.cli.scores import print_run
    from dakit.recipe.resolve import locate, parse_overrides
    from dakit.runs.folder import FINDINGS, MANIFEST, RunFolder
    from dakit.runs.planning import RecipeFile, plan_job
    from dakit.runs.recording import run_job, run_worker
    from dakit.training import distributed

    context.with_resource(distributed.joined())
    changes = parse_overrides(overrides or ()) | ({} if seed is None else {"seed": seed})
    file = RecipeFile(locate(recipe), changes)
    if first := distributed.is_first():
        RunFolder(out).check_usable(resume)
    else:
        log_to_console(logging.ERROR)
    columns = options.columns(text_column, label_column, aspect_column, image_column)
    sources = [read_input(data, columns, format) for data in source]
    target_data, validation_data = (
        None if data is None else read_input(data, columns, format) for data in (target, validation)
    )
    known = [read_input(data, columns, format) for data in labelled or ()]
    job = plan_job(file, sources, target_data, validation_data, columns, known)
    if not first:
        run_worker(job)
        return
    errors(f"{recipe}: {job.recipe.description}" if job.recipe.description else recipe)
    try:
        with progress() as show:
            metrics = run_job(job, out, resume, lambda at, share: show(at.label, share, 1))
    except (KeyboardInterrupt, OSError):
        if (out / MANIFEST).exists():
            errors("Training stopped. To go on, repeat the command with --resume.")
        raise
    errors(f"Saved the run in {out}")
    print_run(metrics, RunFolder(out).read_json(FINDINGS)["shifted"] if target else None)
