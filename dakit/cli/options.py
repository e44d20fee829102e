"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dakit.registry.catalog import catalog

if TYPE_CHECKING:
    from dakit.data.columns import Columns

DATA_HELP = "A file, a folder, or a public set's name."


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    for file in files or ():
        catalog().add_file(file)
    return files


Recipe = Annotated[
    str,
    Argument(
        metavar="RECIPE",
        help="A name such as auto-small (see `dakit recipes list`), or a YAML file.",
    ),
]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder that `dakit train` wrote.")]
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Labelled = Annotated[
    list[str] | None,
    Option(metavar="DATA", help="Labelled target rows to learn from, as from `pick`; repeatable."),
]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="[KEY.PATH=VALUE]...", help="Changes to the recipe, such as train.epochs=5."),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE.py",
        callback=_load_plugins,
        help="Load the losses and other components that this file defines.",
    ),
]


def _column(holds: str, usual: str) -> Any:
    return Option(metavar="NAME", help=f"The column of {holds}, if not `{usual}`; repeatable.")


TextColumn = Annotated[list[str] | None, _column("texts", "text")]
LabelColumn = Annotated[list[str] | None, _column("labels", "label")]
AspectColumn = Annotated[list[str] | None, _column("aspects", "aspect")]
ImageColumn = Annotated[list[str] | None, _column("image paths", "image")]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="The format of files whose ending does not tell it, such as csv."),
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]


def columns(
    text: TextColumn, label: LabelColumn, aspect: AspectColumn, image: ImageColumn
) -> "Columns":
    from dakit.data.columns import Columns

    return Columns(text or [], label or [], aspect or [], image or [])
