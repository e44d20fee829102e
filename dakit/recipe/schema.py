"""What a recipe may say."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    WithJsonSchema,
)

from dakit.interfaces.network import Encoder, Head
from dakit.interfaces.policies import Optimizer, Predictor, Schedule, Selector
from dakit.interfaces.rows import Kind
from dakit.interfaces.terms import Term
from dakit.recipe.blocks import Block
from dakit.recipe.parts import Part, PartOf, parse_part
from dakit.recipe.resolve import merge, resolve
from dakit.recipe.validation import Problem, Strict, invalid, problems_in, validate
from dakit.utils.errors import UserError, suggest

STAGE_KEYS = ("losses", "train", "phases")
NETWORK_PARTS = ("encoder", "heads")


class Weighting(Strict):
    weight: Annotated[Part | float, PartOf(Schedule, FiniteFloat)] = 1.0


@dataclass(frozen=True)
class Loss:
    """A term and its weight, which a recipe writes side by side."""

    term: Part
    weighting: Weighting

    @classmethod
    def parse(cls, value: Any) -> Self:
        options = dict(value) if isinstance(value, dict) else {"type": value}
        weight, problems = options.pop("weight", 1.0), list[Problem]()
        try:
            weighting = Weighting.model_validate({"weight": weight})
        except ValidationError as error:
            problems += problems_in(error)
        try:
            term = parse_part(Term, options)
        except ValidationError as error:
            problems += map(_or_weight, problems_in(error))
        if problems:
            raise invalid(problems)
        return cls(term, weighting)

    def dump(self) -> dict[str, Any]:
        return self.term.dump() | self.weighting.model_dump(mode="json")


def _or_weight(problem: Problem) -> Problem:
    """`weight` is no option of the term, but it may be the key that was meant."""
    place, cause = problem
    hint = suggest(place[-1], ["weight"])
    if len(place) == 1 and cause.startswith("unknown key") and hint.startswith("did you mean"):
        return place, f"unknown key; {hint}"
    return problem


def _drop_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: loss for name, loss in value.items() if loss is not None}
    return {} if value is None else value


LossField = Annotated[
    Loss,
    PlainValidator(Loss.parse),
    PlainSerializer(Loss.dump),
    WithJsonSchema({"anyOf": [{"x-part": "loss"}, {"type": "null"}]}),
]


class Phase(Strict):
    """One update within a step."""

    minimise: dict[str, float] | None = None
    """Losses and their factors, on top of their weights. By default all, with factor 1."""
    update: list[str] | None = None
    """`encoder`, `heads` and the names of losses. By default everything."""
    repeat: PositiveInt = 1
    groups: Literal["together", "in-turn"] = "together"


class Train(Strict):
    batch_size: PositiveInt = 32
    """Rows from each domain."""
    balance: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Draw a source row in proportion to its class's size to the power of -`balance`."""
    epochs: PositiveInt = 20
    epoch_length: Literal["source", "smaller"] = "source"
    """An epoch is one pass over the source, or over the smaller domain."""
    min_epoch_steps: PositiveInt = 1
    """A small source is passed over more than once."""
    max_epoch_steps: PositiveInt | None = None
    patience: PositiveInt | None = None
    warmup: NonNegativeFloat | None = None
    """Epochs before selection starts. By default, those of the longest schedule."""
    optimizer: Annotated[Part, PartOf(Optimizer)]
    lr_scale: Annotated[Part | float, PartOf(Schedule, PositiveFloat)] = 1.0
    """A factor on the learning rate of every optimiser."""
    selector: Annotated[Part, PartOf(Selector)]
    clip_norm: PositiveFloat | None = None
    threads: PositiveInt | None = None
    """The most CPU threads for one operation in a step. Small ones are slower on more."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class Stage(Strict):
    name: str = ""
    losses: Annotated[dict[str, LossField], BeforeValidator(_drop_nulls)]
    train: Train
    phases: Annotated[list[Phase], Field(min_length=1)] = [Phase()]

    @property
    def adapts(self) -> bool:
        parts = self.train.selector, *(loss.term for loss in self.losses.values())
        return any(part.build().uses_target for part in parts)

    def conflicts(self) -> Iterator[Problem]:
        if not self.losses:
            yield ("losses",), "there is nothing to minimise; add a loss"
        for name in self.losses:
            if name in NETWORK_PARTS or not name.replace("-", "_").isidentifier():
                yield ("losses", name), "a loss needs a plain name other than encoder and heads"
            if all(phase.minimise and name not in phase.minimise for phase in self.phases):
                yield ("losses", name), "no phase minimises this loss; add it to one, or remove it"
        updatable = [*NETWORK_PARTS, *self.losses]
        for index, phase in enumerate(self.phases):
            for name in set(phase.minimise or ()) - set(self.losses):
                place = ("phases", index, "minimise", name)
                yield place, f"there is no such loss; {suggest(name, self.losses)}"
            for name in set(phase.update or ()) - set(updatable):
                yield ("phases", index, "update"), f"{name} is unknown; {suggest(name, updatable)}"


class Data(Strict):
    source_labels: dict[str, str | int | float] = {}
    """Renames or merges the source's labels."""
    target_labels: dict[str, str | int | float] = {}
    max_rows: Annotated[int, Field(ge=2)] | None = None
    """Use a seeded sample of each domain."""
    max_adapted_rows: Annotated[int, Field(ge=2)] | None = None
    """Training sees a seeded sample of the target. All its rows are still predicted."""
    max_validation_rows: PositiveInt | None = None
    corpus: list[str] = []
    """Data from whose texts word vectors are learnt, in place of the run's own."""


class Architecture(Strict):
    """The keys that prediction needs."""

    encoder: Annotated[Part, PartOf(Encoder)]
    head: Annotated[Part, PartOf(Head)]
    heads: PositiveInt = 1
    predictor: Annotated[Part, PartOf(Predictor)]
    data: Data = Data()


class Recipe(Architecture):
    description: str = ""
    groups: PositiveInt = 1
    stages: Annotated[list[Stage], Field(min_length=1)]
    losses: None = Field(None, exclude=True)
    train: None = Field(None, exclude=True)
    phases: None = Field(None, exclude=True)
    """These three are folded into `stages`. They stand here so that a typo can suggest them."""
    seed: Annotated[NonNegativeInt, Field(lt=2**63)] = 0
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"

    @property
    def adapts(self) -> bool:
        """Whether training reads the target at all."""
        return any(stage.adapts for stage in self.stages)

    def parts(self) -> list[Part]:
        roots: list[Part | float] = [self.encoder, self.head, self.predictor]
        for stage in self.stages:
            roots += [stage.train.optimizer, stage.train.selector, stage.train.lr_scale]
            for loss in stage.losses.values():
                roots += [loss.term, loss.weighting.weight]
        return [part for root in roots if isinstance(root, Part) for part in root.walk()]

    def dump(self) -> dict[str, Any]:
        """Plain data with every default filled in. Read back, it gives the same recipe."""
        plain = self.model_dump(mode="json")
        if len(self.stages) == 1:
            stage = plain.pop("stages")[0]
            plain |= {key: stage[key] for key in STAGE_KEYS}
        return {"description": self.description, "extends": None} | plain

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.dump(), sort_keys=False, allow_unicode=True)


def load_recipe(path: Path, kind: Kind, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """The recipe in a file, for one kind of data."""
    return recipe_from(resolve(path, kind, overrides), str(path))


def recipe_from(written: Block, name: str) -> Recipe:
    """Validates a resolved block."""
    written = written.without("extends")
    shared, block = written.only(STAGE_KEYS), written.without(*STAGE_KEYS)
    stages = written.get("stages") or [Block()]
    if isinstance(stages, list):
        stages = [merge(shared, stage) for stage in stages]
    block.put("stages", stages, written.origins.get("stages", name))
    try:
        return validate(Recipe, block, name)
    except UserError as error:
        # A recipe without stages is checked as one with a single stage.
        message = str(error) if written.get("stages") else str(error).replace(" stages.0.", " ")
        raise UserError(message) from error
