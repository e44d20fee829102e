"""`dakit plugins`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from dakit.cli.console import errors, results, table
from dakit.cli.options import Plugins
from dakit.registry.catalog import Entry, catalog
from dakit.registry.kinds import INTERFACES, interface
from dakit.utils.errors import UserError, suggest

app = Typer(help="List, start and check plugins.", no_args_is_help=True)


@app.command("list")
def list_plugins(
    markdown: Annotated[bool, Option("--markdown", help="Print a full reference.")] = False,
    plugin: Plugins = None,
) -> None:
    """List every component with its kind, package, version and options."""
    from dakit.recipe.reference import option_defaults, reference

    rows, failures = {}, list(catalog().failures.values())
    for entry in (entry for kind in INTERFACES for entry in catalog().all(kind)):
        try:
            defaults = option_defaults(entry.load())
        except UserError as error:
            failures.append(str(error))
            continue
        options = ", ".join(name if d is None else f"{name}={d}" for name, d in defaults.items())
        rows[entry] = [entry.kind, entry.name, entry.plugin.package, entry.plugin.version, options]
    if markdown:
        results(reference(rows))
    else:
        table([["kind", "name", "package", "version", "options"], *rows.values()])
    for failure in failures:
        results(f"BROKEN: {failure}")


@app.command()
def new(folder: Annotated[Path, Argument(metavar="NAME", help="Such as mean-gap.")]) -> None:
    """Write an installable plugin with a loss, a recipe and tests, in the folder NAME."""
    from dakit.registry.scaffold import write_plugin

    name, path = (
        write_plugin(folder),
        shlex.quote(str(folder if folder.is_absolute() else f"./{folder}")),
    )
    errors(f"Wrote {folder}. Next:")
    results(f"pip install -e {path}\npytest {path}\ndakit recipes check {name}")


@app.command()
def check(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Packages, plugins or components; by default all."),
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Test each component against its kind's contract.

    The output also names each check that could not be run.
    """
    from dakit.testing.contract import ContractError, UncheckableError
    from dakit.testing.runner import CONTRACTS

    names = names or [file.name for file in plugin or ()]
    kinds = [kind for kind in INTERFACES if issubclass(interface(kind), tuple(CONTRACTS))]
    entries, broken = catalog().all(*kinds), catalog().failures
    aliases = {e: {e.name, e.full_name, e.plugin.name, e.plugin.package} for e in entries}
    known = {n for p in broken for n in (p.name, p.package)}.union(*aliases.values())
    if unknown := set(names) - known:
        name = min(unknown)
        raise UserError(f"No plugin or component to check is called {name}; {suggest(name, known)}")
    wanted = set(names) or known
    failures = [cause for p, cause in broken.items() if wanted & {p.name, p.package}]
    for failure in failures:
        results(f"FAILED  {failure}")
    for entry in (entry for entry in entries if wanted & aliases[entry]):
        try:
            results(_checked(entry))
        except UncheckableError as error:
            results(f"skipped {entry.name}: {str(error).splitlines()[0].split(': ', 2)[-1]}")
        except (ContractError, UserError) as error:
            failures.append(str(error))
            results(f"FAILED  {entry.name}\n{error}")
    if failures:
        raise Exit(1)


def _checked(entry: Entry) -> str:
    """Runs a component's checks. It is called `ok` only if none was skipped."""
    from dakit.testing.options import required_options
    from dakit.testing.runner import checks_for, run_checks

    checks = checks_for(entry.load(), **required_options(entry.load()))
    run_checks(check for check in checks if not check.skipped)
    skipped = "; ".join(f"{check.rule.name} ({check.skipped})" for check in checks if check.skipped)
    return (
        f"partly  {entry.name}: passed, but skipped {skipped}"
        if skipped
        else f"ok      {entry.name}"
    )
