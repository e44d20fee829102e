"""What an experiment file, or the flags of `dakit compare`, may say."""

import os
from collections.abc import Iterator
from functools import reduce
from itertools import permutations, product
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from dakit.interfaces.policies import Selector
from dakit.recipe.blocks import Block, as_blocks
from dakit.recipe.resolve import lineage, merge
from dakit.recipe.schema import LabelNames
from dakit.recipe.specs import ComponentSpec, SpecOf
from dakit.recipe.validation import Problem, Strict, validate
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError, suggest

DISTANCE = "distance_"


class DomainSpec(Strict):
    data: str
    labels: LabelNames = {}
    """Renames or merges this domain's labels, as a source and as a target."""
    score_on: Literal["dev", "test"] | None = None
    """As a target, adapt on `train` and score this split."""
    rows: Annotated[int, Field(ge=2)] | None = None
    """Use one fixed sample of this size."""


class Variant(Strict):
    recipe: str
    overrides: dict[str, Any] = {}


def names_for(paths: list[str]) -> list[str]:
    """Each file's name without its endings or, where two would clash, the whole paths."""
    names = [PurePath(path).name.partition(".")[0] for path in paths]
    return names if len(set(names)) == len(names) and all(names) else paths


def _by_name(key: str) -> BeforeValidator:
    """Lets a list stand for a mapping, and a string for a block with one key."""

    def expand(value: Any) -> Any:
        if isinstance(value, list):
            value = dict(zip(names_for(list(map(str, value))), value, strict=True))
        if not isinstance(value, dict):
            return value
        kept = {name: item for name, item in value.items() if item is not None}
        return {name: {key: item} if isinstance(item, str) else item for name, item in kept.items()}

    return BeforeValidator(expand)


class Experiment(Strict):
    description: str = ""
    recipes: Annotated[dict[str, Variant], _by_name("recipe"), Field(min_length=1)]
    domains: Annotated[dict[str, DomainSpec], _by_name("data"), Field(min_length=2)]
    known_domains: dict[str, dict[str, Any]] = {}
    """`labels` and `score_on` for domains that `--domains NAME=DATA` may bring in."""
    pairs: list[str] = []
    """`source:target`. By default every ordered pair."""
    tuning_pairs: list[str] = []
    """Pairs on which settings were chosen. Means are also given without them."""
    seeds: PositiveInt = 1
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    baseline: str | None = None
    overrides: dict[str, Any] = {}
    target_rows: Annotated[int, Field(ge=2)] | None = None
    """Use one fixed sample of each target, to save time."""
    skewed: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Thin each target's classes, in an order that the seed draws: the last keeps this share."""
    target_shares: Literal["source", "equal"] | None = None
    """Thin each target until its classes have the source's shares, or equal ones."""
    selectors: list[Annotated[ComponentSpec, SpecOf(Selector)]] = []
    """Each picks one row for each pair and seed, without target labels."""
    shared_corpus: bool = False
    """Learn word vectors once, from the texts of all the domains."""
    measures: list[str] = ["accuracy", "macro_f1", "rmse"]
    published: dict[str, dict[str, list[float]]] = {}
    """Figures to set beside ours, in the same units: by recipe and measure, one for each of..."""
    published_pairs: list[str] = []
    """...these pairs, among which `mean` stands in where ours are not all there."""
    published_note: str = ""
    curve_points: NonNegativeInt = 12
    """How often a run's target accuracy is measured on the way, for the report."""
    minutes_a_run: PositiveFloat | None = None
    """The mean on one recent x86 core, for the estimate that is shown at the start."""
    quick: dict[str, Any] = {}
    """What `--quick` changes."""

    def conflicts(self) -> Iterator[Problem]:
        known = {name for task in catalog().ranked("task").values() for name in task.measures}
        for name in self.measures:
            if name not in known and not name.startswith(DISTANCE):
                yield (
                    ("measures",),
                    f"{name} is unknown; {suggest(name, [*known, 'distance_features'])}",
                )
        for pair in self.pairs:
            if self._split(pair) is None:
                yield ("pairs",), f"{pair} is not SOURCE:TARGET; {suggest(pair, self._all_pairs())}"
        if self.baseline and self.baseline not in self.recipes:
            yield (
                ("baseline",),
                f"it must be one of the recipes; {suggest(self.baseline, self.recipes)}",
            )

    @property
    def distances(self) -> list[str]:
        """What the measures ask the domains' distance on."""
        return [name.removeprefix(DISTANCE) for name in self.measures if name.startswith(DISTANCE)]

    def _all_pairs(self) -> dict[str, tuple[str, str]]:
        return {f"{a}:{b}": (a, b) for a, b in permutations(self.domains, 2)}

    def _split(self, pair: str) -> tuple[str, str] | None:
        """A domain goes by its name, or by its data as written."""
        for a, b in self._all_pairs().values():
            if pair in (f"{a}:{b}", f"{self.domains[a].data}:{self.domains[b].data}"):
                return a, b
        return None

    def source_target_pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(filter(None, map(self._split, self.pairs or self._all_pairs()))))

    def settings(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """Each row's recipe and swept values. A sweep leaves the baseline alone."""
        found = {}
        for name in self.recipes:
            swept = {} if name == self.baseline and len(self.recipes) > 1 else self.sweep
            for values in product(*swept.values()):
                setting = dict(zip(swept, values, strict=True))
                label = " ".join([name, *(f"{key}={value}" for key, value in setting.items())])
                found[label] = name, setting
        return found

    def rows(self) -> Iterator[tuple[str, Variant]]:
        for label, (name, setting) in self.settings().items():
            overrides = self.overrides | self.recipes[name].overrides | setting
            yield label, Variant(recipe=self.recipes[name].recipe, overrides=overrides)


def read_experiment(path: Path) -> Block:
    """An experiment file laid over those that it `extends`."""
    return reduce(merge, lineage(path)).without("extends")


def with_flags(block: Block, quick: bool, flags: dict[str, Any]) -> Block:
    """The experiment as `--quick` and other flags change it. Paths in flags start from here."""
    if quick:
        if "quick" not in block:
            raise UserError("This experiment has no quick form. Leave out --quick.")
        block = merge(block, block["quick"])
    if domains := flags.get("domains"):
        specs = {}
        for name, data in zip(names_for(domains), domains, strict=True):
            spec = {}
            if "=" in data and not Path(data).exists():
                name, data = data.split("=", 1)
                spec = block.get("known_domains", {}).get(name, {})
            specs[name] = spec | {"data": beside(Path.cwd(), data) if block else data}
        block, flags = block.without("domains", "pairs"), flags | {"domains": specs}
    return merge(block, as_blocks(flags, "command line"))


def parse_experiment(block: Block, name: str) -> Experiment:
    return validate(Experiment, block, name)


def beside(folder: Path, data: str) -> str:
    """A path in an experiment file starts from that file or, failing that, from `DAKIT_DATA`."""
    if (folder / data).exists():
        return str(folder / data)
    shared = Path(os.environ.get("DAKIT_DATA", ""), data)
    return str(shared) if "/" in data and not Path(data).exists() and shared.exists() else data
