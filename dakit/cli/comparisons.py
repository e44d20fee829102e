"""`dakit compare` and `reproduce`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer
from typer.core import TyperCommand

from dakit.cli import options
from dakit.cli.console import errors, log_to_console, results, table
from dakit.cli.options import Format, Plugins
from dakit.cli.progress import progress
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError, suggest

if TYPE_CHECKING:
    from dakit.data.columns import Columns
    from dakit.recipe.blocks import Block

app = Typer()

Out = Annotated[Path, Option(metavar="DIR", help="For runs and tables; finished runs are reused.")]
Jobs = Annotated[int | None, Option(min=1, help="Runs at a time; by default one a core, up to 4.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers do the runs.")
]
Quick = Annotated[bool, Option("--quick", help="Fewer rows, pairs and seeds.")]
Seeds = Annotated[int | None, Option(min=1, help="Runs for each recipe and pair.")]
Pairs = Annotated[list[str] | None, Option(metavar="A:B...", help="By default all pairs.")]
Domains = Annotated[
    list[str] | None, Option(metavar="DATA...", help="Two or more; NAME=DATA gives one a name.")
]


class _WithLists(TyperCommand):
    """Lets `--domains a b` stand for `--domains a --domains b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt, option = list[str](), None
        for argument in args:
            if argument.startswith("-") or _is_override(argument):
                option = argument if argument in ("--domains", "--pairs") else None
            elif option and spelt[-1] != option:
                spelt.append(option)
            spelt.append(argument)
        return super().parse_args(ctx, spelt)


def _is_override(argument: str) -> bool:
    """`NAME=DATA` is a domain, unless NAME is a key of recipes."""
    key, equals, _ = argument.partition("=")
    if not equals or "." in key:
        return bool(equals)
    from dakit.recipe.schema import Recipe

    return key in Recipe.model_fields


@app.command(cls=_WithLists)
def compare(
    arguments: Annotated[
        list[str],
        Argument(metavar="RECIPE... [KEY.PATH=VALUE]...", help="Recipes, or one experiment file."),
    ],
    out: Out,
    domains: Domains = None,
    pairs: Pairs = None,
    seeds: Seeds = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=V1,V2", help="Values to try; repeatable.")
    ] = None,
    selector: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Picks a row without target labels; repeatable."),
    ] = None,
    baseline: Annotated[str | None, Option(metavar="RECIPE", help="Show gains over it.")] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    quick: Quick = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
    plugin: Plugins = None,
) -> None:
    """Train recipes on pairs of domains, and tabulate their scores."""
    from dakit.comparison.experiment import names_for, read_experiment
    from dakit.recipe.blocks import Block
    from dakit.recipe.resolve import parse_overrides

    recipes = [argument for argument in arguments if "=" not in argument]
    overrides = parse_overrides(argument for argument in arguments if "=" in argument)
    swept = parse_overrides("{}=[{}]".format(*each.partition("=")[::2]) for each in sweep or ())
    flags = _flags(domains, pairs, seeds) | {"overrides": overrides, "sweep": swept}
    flags["selectors"] = selector
    path = Path(recipes[0]) if len(recipes) == 1 else Path()
    if path.is_file() and "recipes" in (block := read_experiment(path)):
        flags["baseline"] = baseline
    else:
        block, path = Block(), Path("results")
        listed = list(dict.fromkeys([*filter(None, [baseline]), *recipes]))
        flags["recipes"] = listed
        flags["baseline"] = baseline and names_for(listed)[0]
    columns = options.columns(text_column, label_column, aspect_column, image_column)
    _run(
        {"results": (path.parent, _changed(block, quick, flags))},
        out,
        jobs,
        cluster,
        columns,
        format,
    )


@app.command(cls=_WithLists)
def reproduce(
    paper: Annotated[str, Argument(help="A paper whose experiments a plugin ships.")],
    out: Out,
    overrides: options.Overrides = None,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="One of its experiments; repeatable.")
    ] = None,
    quick: Quick = False,
    domains: Domains = None,
    pairs: Pairs = None,
    seeds: Seeds = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    aspect_column: options.AspectColumn = None,
    image_column: options.ImageColumn = None,
    format: Format = None,
) -> None:
    """Rerun a paper's experiments, beside its published figures."""
    from dakit.comparison.experiment import read_experiment
    from dakit.recipe.resolve import parse_overrides

    folder = catalog().find("paper", paper).path
    files = {path.stem: path for path in sorted(folder.glob("[!_]*.yaml"))}
    for name in only or ():
        if name not in files:
            raise UserError(f"--only: {paper} has no experiment {name!r}; {suggest(name, files)}")
    flags = _flags(domains, pairs, seeds) | {"overrides": parse_overrides(overrides or ())}
    suffix = "-quick" if quick else ""
    experiments = {
        name + suffix: (folder, _changed(read_experiment(files[name]), quick, flags))
        for name in only or files
    }
    _run(
        experiments,
        out,
        jobs,
        cluster,
        options.columns(text_column, label_column, aspect_column, image_column),
        format,
    )


def _flags(domains: Domains, pairs: Pairs, seeds: Seeds) -> dict[str, Any]:
    return {"domains": domains, "pairs": pairs, "seeds": seeds}


def _changed(block: "Block", quick: bool, flags: dict[str, Any]) -> "Block":
    from dakit.comparison.experiment import with_flags

    return with_flags(block, quick, {key: value for key, value in flags.items() if value})


def _run(
    blocks: dict[str, tuple[Path, "Block"]],
    out: Path,
    jobs: int | None,
    cluster: str | None,
    columns: "Columns",
    format: str | None,
) -> None:
    """Every experiment is checked before the first is started."""
    from joblib import cpu_count

    from dakit.comparison.cluster import run_on_cluster
    from dakit.comparison.experiment import parse_experiment
    from dakit.comparison.grid import plan
    from dakit.comparison.results import Results, check_results_files
    from dakit.comparison.workers import run_locally

    jobs = jobs or min(cpu_count(), 4)
    experiments = {name: parse_experiment(block, name) for name, (_, block) in blocks.items()}
    for name in experiments:
        check_results_files(out, name)
    plans = {
        name: plan(e, blocks[name][0], out, columns, format) for name, e in experiments.items()
    }
    waiting, minutes = set[Path](), 0.0
    for name, tasks in plans.items():
        new = {task.folder for task in tasks.values() if not task.finished} - waiting
        minutes += len(new) * (experiments[name].minutes_a_run or 0)
        waiting |= new
    estimate = f", about {max(minutes / jobs, 1):.0f} min on recent x86 cores" if minutes else ""
    where = f"on {cluster}" if cluster else f"{jobs} at a time{estimate}"
    errors(f"Runs to do: {len(waiting)}, {where}.")
    # With one job the runs are done in this process. Their notes are in their folders.
    log_to_console(logging.WARNING)

    failures: dict[Path, str] = {}
    done = set[Path]()
    for name, tasks in plans.items():
        pending = [t for t in tasks.values() if not t.finished and t.folder not in failures]
        with progress() as report:
            report(name, len(done), len(waiting) or 1)
            ending = run_on_cluster(cluster, pending) if cluster else run_locally(pending, jobs)
            for folder, failure in ending:
                done.add(folder)
                report(f"{name}: {len(done)} of {len(waiting)} runs", len(done), len(waiting))
                if failure:
                    failures[folder] = failure
                    errors(f"Failed: {folder.name}: {failure}")
        gathered = Results.gather(experiments[name], tasks, failures)
        gathered.write(out, name)
        results(gathered.title)
        for summary in gathered.tables:
            results(f"\n{summary.title}")
            table(summary.rows)
        results("\n" + "\n".join(gathered.notes) + "\n")
        errors(f"Wrote {out / name}.md, .csv and .tex")
    if failures:
        raise Exit(1)
