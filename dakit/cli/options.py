"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dakit.registry.catalog import catalog

if TYPE_CHECKING:
    from dakit.data.columns import Columns

DATA_HELP = "A file, a folder, or a public set's name."


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    for file in files or ():
        catalog().add_file(file)
    return files


Recipe = Annotated[str, Argument(metavar="RECIPE", help="A shipped name or a YAML file.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder that `dakit train` wrote.")]
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Labelled = Annotated[
    list[str] | None,
    Option(metavar="DATA", help="Labelled target rows to learn from, as from `pick`; repeatable."),
]
Overrides = Annotated[
    list[str] | None, Argument(metavar="[KEY.PATH=VALUE]...", help="Changes to the recipe.")
]
Plugins = Annotated[
    list[Path] | None,
    Option(metavar="FILE.py", callback=_load_plugins, help="Load this file's components."),
]
Column = Annotated[
    list[str] | None, Option(metavar="NAME", help="Another name for this column; repeatable.")
]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="The format of files whose ending does not tell it, such as csv."),
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]


def columns(text: Column, label: Column, aspect: Column, image: Column) -> "Columns":
    from dakit.data.columns import Columns

    return Columns(text or [], label or [], aspect or [], image or [])
