"""`dakit plugins`."""

from typer import Typer

from dakit.cli.console import results, table
from dakit.cli.options import Plugins
from dakit.interfaces.errors import UserError
from dakit.registry.catalog import catalog
from dakit.registry.kinds import INTERFACES

app = Typer(help="List the installed components.", no_args_is_help=True)


@app.command("list")
def list_plugins(plugin: Plugins = None) -> None:
    """List every component with its kind, package, version and options."""
    from dakit.recipe.parts import constructor_parameters

    rows, failures = [["kind", "name", "package", "version", "options"]], []
    for kind in INTERFACES:
        for entry in catalog().all(kind):
            try:
                parameters = constructor_parameters(entry.load())
            except UserError as error:
                failures.append(str(error))
                continue
            options = [
                p.name if p.default is p.empty else f"{p.name}={p.default}" for p in parameters
            ]
            origin = entry.plugin.package, entry.plugin.version
            rows.append([kind, entry.name, *origin, ", ".join(options)])
    table(rows)
    for failure in (*catalog().failures.values(), *failures):
        results(f"BROKEN: {failure}")
