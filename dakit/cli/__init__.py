"""The `dakit` command. Each command imports what it needs, so that the others start fast."""

import sys
from io import TextIOWrapper

import typer

from dakit.cli import comparisons, data, export, follow_up, plugins, prediction, recipes, training
from dakit.cli.console import errors, log_to_console
from dakit.utils.allocator import keep_freed_memory
from dakit.utils.errors import UserError

app = typer.Typer(
    help="Domain adaptation: learn from one domain's labels, predict on another.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(training.app)
app.add_typer(prediction.app)
app.add_typer(export.app)
app.add_typer(follow_up.app)
app.add_typer(comparisons.app)
app.add_typer(recipes.app, name="recipes")
app.add_typer(plugins.app, name="plugins")
app.add_typer(data.app, name="data")


def main(arguments: list[str] | None = None) -> None:
    """The process is the command's own, so this alone may tune it."""
    keep_freed_memory()
    if isinstance(sys.stdout, TextIOWrapper):
        # A pipe on Windows is in a code page that lacks most of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    log_to_console()
    try:
        app(arguments, prog_name="dakit")
    except UserError as error:
        errors(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        errors(f"Error: {place}{error.strerror or error}")
        sys.exit(2)
