"""`dakit recipes`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dakit.cli.console import errors, results, table
from dakit.cli.options import Overrides, Plugins, Recipe
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError

app = Typer(help="List, read, copy and check recipes.", no_args_is_help=True)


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
        str | None,
        Option(metavar="KIND", help="Fill in parents and defaults, for this kind of data."),
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Print a recipe."""
    from dakit.recipe.resolve import locate, parse_overrides
    from dakit.utils.datafile import DataFile

    path = locate(recipe)
    if resolved:
        from dakit.recipe.schema import load_recipe

        results(
            load_recipe(
                path, catalog().find("modality", resolved).name, parse_overrides(overrides or ())
            )
            .to_yaml()
            .rstrip()
        )
    elif overrides:
        raise UserError("Overrides apply to the resolved recipe. Add --resolved KIND.")
    else:
        results(DataFile.at(path).text.rstrip())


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


@app.command()
def check(
    recipe: Recipe,
    overrides: Overrides = None,
    kind: Annotated[
        str | None, Option(help="By default, each kind of data that the recipe reads.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Validate a recipe, and try it on synthetic data.

    The output shows which parts each update of a training step moves.
    """
    from dakit.recipe.resolve import locate, parse_overrides
    from dakit.recipe.schema import recipe_from, resolved
    from dakit.runs.dry_run import dry_run

    path, changes = locate(recipe), parse_overrides(overrides or ())
    kinds = [catalog().find("modality", kind)] if kind else catalog().all("modality")
    blocks = {each.name: resolved(path, each.name, changes) for each in kinds}
    blocks = {each: block for each, block in blocks.items() if "encoder" in block} or blocks
    recipes, mistakes = {}, []
    for each, block in blocks.items():
        try:
            recipes[each] = recipe_from(block, str(path))
        except UserError as error:
            mistakes += str(error).splitlines()
    if mistakes:
        raise UserError("\n".join(dict.fromkeys(mistakes)))

    refusals, skipped = {}, list[str]()
    for each, loaded in recipes.items():
        try:
            found = dry_run(loaded)
        except UserError as error:
            refusals[each] = str(error)
            continue
        results(f"On {each}:")
        table(
            (
                f"  {update}",
                "moves " + (", ".join(f"{p} ({n:,})" for p, n in sizes.items()) or "nothing"),
            )
            for update, sizes in found.moved.items()
        )
        if found.fitted:
            results(f"  ran {', '.join(found.fitted)}")
        skipped += found.skipped
        if found.idle:
            raise UserError(
                f"On {each}, no gradient reaches: {', '.join(found.idle)}. Check the losses' "
                "weights, and each phase's `minimise` and `update`."
            )
    if len(refusals) == len(recipes):
        raise UserError("\n".join(dict.fromkeys(refusals.values())))
    for each, refusal in refusals.items():
        results(f"Not for {each}: {refusal.partition('. ')[0].rstrip('.')}.")
    results(f"{recipe} is sound.")
    if skipped:
        results(f"Not loaded, and so not checked: {'; '.join(dict.fromkeys(skipped))}.")


@app.command()
def schema(plugin: Plugins = None) -> None:
    """Print a JSON Schema of recipes, for completion in an editor."""
    from dakit.recipe.json_schema import recipe_schema

    results(json.dumps(recipe_schema(), indent=2))
