"""`dakit data`."""

from collections import Counter
from typing import Annotated

from typer import Option, Typer

from dakit.cli import options
from dakit.cli.console import table
from dakit.cli.options import Data, Format, Plugins
from dakit.registry.catalog import catalog

_LISTED = 50

app = Typer(help="List the public sets, and see how data is read.", no_args_is_help=True)


@app.command("list")
def list_sets() -> None:
    """List the public sets, with those who labelled them. Each stays under its authors' terms."""
    from dakit.data.named import NamedSet

    sets = map(NamedSet.of, catalog().all("data set"))
    table((named.name, f"{named.description}. {named.credit}") for named in sets)


@app.command()
def show(
    data: Data,
    recipe: Annotated[
        str | None, Option(help="Also count the rows that this recipe would cut short.")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    plugin: Plugins = None,
) -> None:
    """Show what is read from DATA, and what is left out."""
    from dakit.data.domain import Domain, unify_spellings
    from dakit.data.loading import fitted_modality, read_raw

    columns = options.columns(text_column, label_column, aspect_column, image_column)
    raw = read_raw(data, columns, format)
    modality = fitted_modality(raw)
    columns.check_found(raw.cells.columns, modality.roles)
    (domain,) = unify_spellings([Domain.of(raw, modality)])
    labelled = domain.labelled()
    counted = labelled or domain
    rows = [
        ("kind", domain.rows.kind),
        (
            "columns",
            ", ".join(map(str, domain.table.columns[:_LISTED]))
            + ", ..." * (domain.table.shape[1] > _LISTED),
        ),
        ("rows", f"{len(counted):,} {'labelled' if labelled else 'unlabelled'}"),
        *(("", remark) for remark in domain.remarks()),
    ]
    if len(splits := Counter(counted.splits)) > 1:
        rows.append(("splits", ", ".join(f"{name} {count:,}" for name, count in splits.items())))
    for label, count in list(domain.label_counts().items())[:_LISTED]:
        rows.append((f"label {label[:40]}", f"{count:,} ({count / len(labelled):.1%})"))
    if domain:
        rows += modality.summarise(domain.rows).items()
    rows += [("", decision) for decision in modality.decisions()]
    if recipe and domain:
        from dakit.recipe.resolve import locate
        from dakit.recipe.schema import load_recipe
        from dakit.training.preparation import check_kind

        loaded = load_recipe(locate(recipe), domain.rows.kind)
        check_kind(loaded, domain.rows.kind)
        cut = loaded.encoder.build().preprocessor().truncated(domain.rows)
        rows.append(("cut short", f"{cut:,} rows, by {recipe}"))
    table(rows)
