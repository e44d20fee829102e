"""`dakit data`."""

from collections import Counter
from typing import Annotated

from typer import Option, Typer

from dakit.cli import options
from dakit.cli.console import table
from dakit.cli.options import Column, Data, Plugins
from dakit.registry.catalog import catalog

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
    text_column: Column = None,
    label_column: Column = None,
    aspect_column: Column = None,
    plugin: Plugins = None,
) -> None:
    """Show what is read from DATA, and what is left out."""
    import numpy as np

    from dakit.data.loading import load_domain

    domain = load_domain(data, options.columns(text_column, label_column, aspect_column))
    labelled = domain.labelled()
    counted = labelled or domain
    rows = [
        ("kind", domain.rows.kind),
        ("columns", ", ".join(map(str, domain.table.columns))),
        ("rows", f"{len(counted):,} {'labelled' if labelled else 'unlabelled'}"),
        *(("", remark) for remark in domain.remarks()),
    ]
    if len(splits := Counter(counted.splits)) > 1:
        rows.append(("splits", ", ".join(f"{name} {count:,}" for name, count in splits.items())))
    for label, count in list(domain.label_counts().items())[:50]:
        rows.append((f"label {label[:40]}", f"{count:,} ({count / len(labelled):.1%})"))
    if domain.rows.kind == "features":
        rows.append(("features", f"{domain.rows.features.shape[1]:,}"))
    elif domain:
        words = np.percentile([len(text.split()) for text in domain.rows.texts], [50, 95, 100])
        rows.append(("words a row", "median {:.0f}, 95% {:.0f}, longest {:.0f}".format(*words)))
        rows.append(("first text", repr(domain.rows.texts[0][:200])))
    if recipe and domain:
        from dakit.recipe.resolve import locate
        from dakit.recipe.schema import load_recipe
        from dakit.training.preparation import check_kind

        loaded = load_recipe(locate(recipe), domain.rows.kind)
        check_kind(loaded, domain.rows.kind)
        cut = loaded.encoder.build().preprocessor().truncated(domain.rows)
        rows.append(("cut short", f"{cut:,} rows, by {recipe}"))
    table(rows)
