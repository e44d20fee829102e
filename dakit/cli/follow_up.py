"""`dakit assess`, `pick` and `adapt`: what follows a finished run."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from dakit.cli import options
from dakit.cli.console import errors, results
from dakit.cli.options import Data, Device, Format, Plugins, Run

app = Typer()


@app.command()
def assess(
    run: Run,
    data: Data,
    labelled: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Labelled rows of DATA's domain to measure on; repeatable."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the assessment as JSON.")] = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Estimate a run's accuracy on DATA, and its class shares."""
    from dakit.cli.scores import print_assessment
    from dakit.runs import assessing
    from dakit.runs.opened import OpenedRun

    given = options.columns(text_column, label_column, aspect_column, image_column)
    opened = OpenedRun.of(run, given, device)
    inputs = opened.read(data, labelled or (), format)
    found = assessing.assess(opened.run, inputs.domain, inputs.labelled)
    if as_json:
        results(json.dumps(found.summary(), indent=2))
    else:
        print_assessment(found.records())


@app.command()
def pick(
    run: Run,
    data: Data,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    rows: Annotated[int, Option(min=1, help="How many rows to pick.")] = 50,
    labelled: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Rows that are labelled already, to avoid; repeatable."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Another seed gives another draw.")] = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Choose the rows of DATA that are most worth labelling.

    The file has every column of DATA, and an empty `label` column to fill in.
    """
    from dakit.evaluation.predictions import to_csv
    from dakit.runs import picking
    from dakit.runs.opened import OpenedRun
    from dakit.runs.outputs import check_picked_file, writing

    given = options.columns(text_column, label_column, aspect_column, image_column)
    opened = OpenedRun.of(run, given, device)
    inputs = opened.read(data, labelled or (), format)
    check_picked_file(out, inputs.paths, opened.file_digests)
    known = inputs.labelled.rows if inputs.labelled else None
    table = picking.pick(opened.run, inputs.raw, inputs.domain, rows, known, seed)
    with writing(out) as write:
        write(to_csv(table))
    errors(f"Picked {len(table):,} rows. Fill in `label`, and give the file with --labelled.")
    results(str(out))


@app.command()
def adapt(
    run: Run,
    target: Annotated[
        str,
        Option(
            metavar="DATA",
            help="The rows to adapt to and predict. Any labels are used only to score the result.",
        ),
    ],
    out: Annotated[Path, Option(metavar="RUN2", help="A new folder for the adapted run.")],
    labelled: options.Labelled = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Adapt a run to a new target, without its source. RUN stays as it is."""
    from dakit.cli.scores import print_run
    from dakit.runs.opened import OpenedRun
    from dakit.runs.recording import record_adaptation

    given = options.columns(text_column, label_column, aspect_column, image_column)
    opened = OpenedRun.of(run, given, device)
    opened.check_new_folder(out)
    metrics = record_adaptation(opened, opened.read(target, labelled or (), format), out)
    errors(f"Saved the run in {out}")
    print_run(metrics)
