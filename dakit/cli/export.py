"""`dakit export`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from dakit.cli.console import results
from dakit.cli.options import Format, Plugins, Run

app = Typer()


@app.command()
def export(
    run: Run,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    int8: Annotated[
        bool, Option("--int8", help="A smaller and faster transformer that is slightly less exact.")
    ] = False,
    check: Annotated[
        str | None, Option(metavar="DATA", help="Also compare with `predict` on these rows.")
    ] = None,
    format: Format = None,
    plugin: Plugins = None,
) -> None:
    """Write DIR/model.onnx, and a script that runs it without torch."""
    from dakit.data.columns import Columns
    from dakit.data.loading import read_raw
    from dakit.export import require_libraries
    from dakit.runs.folder import MANIFEST, RunFolder
    from dakit.runs.saving import load_model

    require_libraries()
    from dakit.export.exporting import export_model

    model, folder = load_model(run, "cpu"), RunFolder(run)
    with folder.reading(MANIFEST):
        columns = Columns(**folder.manifest()["columns"])
    export_model(model, out, columns, int8, read_raw(check, columns, format) if check else None)
    results(str(out))
