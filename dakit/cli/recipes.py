"""`dakit recipes`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dakit.cli.console import errors, results, table
from dakit.cli.options import Overrides, Plugins, Recipe
from dakit.interfaces.errors import UserError
from dakit.interfaces.rows import Kind
from dakit.registry.catalog import catalog

app = Typer(help="List, read and copy recipes.", no_args_is_help=True)


@app.command("list")
def list_recipes() -> None:
    """List the installed recipes."""
    from dakit.recipe.blocks import read_block

    rows = []
    for entry in catalog().all("recipe"):
        try:
            rows.append((entry.name, read_block(entry.path).get("description", "")))
        except UserError as error:
            rows.append((entry.name, f"BROKEN: {error}"))
    table(rows)


@app.command()
def show(
    recipe: Recipe,
    overrides: Overrides = None,
    resolved: Annotated[
        Kind | None, Option(help="Fill in parents and defaults, for this kind of data.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Print a recipe."""
    from dakit.interfaces.reader import DataFile
    from dakit.recipe.resolve import locate, parse_overrides

    path = locate(recipe)
    if resolved:
        from dakit.recipe.schema import load_recipe

        results(load_recipe(path, resolved, parse_overrides(overrides or ())).to_yaml().rstrip())
    elif overrides:
        raise UserError("Overrides apply to the resolved recipe. Add --resolved KIND.")
    else:
        results(DataFile(str(path), path.read_bytes()).text.rstrip())


@app.command()
def copy(
    name: Annotated[str, Argument(help="A shipped recipe.")],
    destination: Annotated[
        Path | None, Argument(help="A file or folder; by default NAME.yaml here.")
    ] = None,
) -> None:
    """Copy a shipped recipe, to edit it."""
    original = catalog().find("recipe", name).path
    destination = destination or Path()
    if destination.is_dir():
        destination /= original.name
    if destination.exists():
        raise UserError(f"{destination} exists and is never overwritten. Name another file.")
    destination.write_bytes(original.read_bytes())
    errors(f"Wrote {destination}")
