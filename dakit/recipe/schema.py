"""What a recipe may say."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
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

from dakit.interfaces.callbacks import Callback
from dakit.interfaces.modality import Modality
from dakit.interfaces.network import Encoder, Head
from dakit.interfaces.policies import Optimizer, Predictor, Selector
from dakit.interfaces.stages import Calibration, Stage, State, Transform
from dakit.interfaces.step import Schedule
from dakit.interfaces.task import Task
from dakit.interfaces.terms import Term
from dakit.recipe.blocks import Block
from dakit.recipe.resolve import OVERRIDE, merge, resolve, written_type
from dakit.recipe.specs import UNTYPED_STAGE, ComponentSpec, Spec, SpecOf, parse_spec, specs_in
from dakit.recipe.validation import Problem, Strict, invalid, problems_in, validate
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError, suggest

STAGE_KEYS = ("losses", "train", "phases")
NETWORK_PARTS = ("encoder", "heads")
NORMS = "norms"
Precision = Literal["auto", "float32", "bfloat16"]
LabelNames = dict[str, str | bool | int | float | None]

log = logging.getLogger(__name__)


class Weighting(Strict):
    weight: Annotated[ComponentSpec | float, SpecOf(Schedule, FiniteFloat)] = 1.0
    match_shares: bool = False
    """Show the term the source's classes in the shares that are estimated for the target."""


@dataclass(frozen=True)
class Loss:
    """A term and its weight, which a recipe writes side by side."""

    term: ComponentSpec
    weighting: Weighting

    @classmethod
    def parse(cls, value: Any) -> Self:
        options = dict(value) if isinstance(value, dict) else {"type": value}
        shared = {key: options.pop(key) for key in Weighting.model_fields if key in options}
        problems = list[Problem]()
        try:
            weighting = Weighting.model_validate(shared)
        except ValidationError as error:
            problems += problems_in(error)
        try:
            term = parse_spec(Term, options)
        except ValidationError as error:
            problems += map(_or_weight, problems_in(error))
        if problems:
            raise invalid(problems)
        return cls(term, weighting)

    def dump(self) -> dict[str, Any]:
        unset = set() if self.weighting.match_shares else {"match_shares"}
        return self.term.dump() | self.weighting.model_dump(mode="json", exclude=unset)


def _or_weight(problem: Problem) -> Problem:
    """The keys of `Weighting` are no options of the term, but one of them may have been meant."""
    place, cause = problem
    hint = suggest(place[-1], Weighting.model_fields)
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
    WithJsonSchema({"anyOf": [{"x-component": "loss"}, {"type": "null"}]}),
]


class Phase(Strict):
    """One update within a step."""

    minimise: dict[str, float] | None = None
    """Losses and their factors, on top of their weights. By default all, with factor 1."""
    update: list[str] | None = None
    """`encoder`, `heads`, the encoder's `norms` and the names of losses. By default everything."""
    repeat: PositiveInt = 1
    groups: Literal["together", "in-turn"] = "together"


class Train(Strict):
    batch_size: PositiveInt = 32
    """Rows from each domain."""
    domains: Literal["both", "target"] = "both"
    """With `target`, a batch holds no source row and an epoch is one pass over the target."""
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
    optimizer: Annotated[ComponentSpec, SpecOf(Optimizer)]
    lr_scale: Annotated[ComponentSpec | float, SpecOf(Schedule, PositiveFloat)] = 1.0
    """A factor on the learning rate of every optimiser."""
    selector: Annotated[ComponentSpec, SpecOf(Selector)]
    clip_norm: PositiveFloat | None = None
    threads: PositiveInt | None = None
    """The most CPU threads for one operation in a step. Small ones are slower on more."""
    precision: Precision = "auto"


class _GradientDescent(Stage):
    def __init__(self, settings: "Descent") -> None:
        self.settings, self.uses_target = settings, settings.adapts

    def run(self, state: State) -> State:
        return state.descend(self.settings, state)


class Descent(Strict, Spec):
    """A stage of gradient descent: the stage that names no `type`."""

    name: str = ""
    losses: Annotated[dict[str, LossField], BeforeValidator(_drop_nulls)]
    train: Train
    phases: Annotated[list[Phase], Field(min_length=1)] = [Phase()]

    @property
    def adapts(self) -> bool:
        specs = self.train.selector, *(loss.term for loss in self.losses.values())
        return any(spec.build().uses_target for spec in specs)

    def build(self) -> Stage:
        return _GradientDescent(self)

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def walk(self) -> list[Spec]:
        losses = [(loss.term, loss.weighting.weight) for loss in self.losses.values()]
        return [self, *specs_in([[value for _, value in self.train], losses])]

    def conflicts(self) -> Iterator[Problem]:
        if not self.losses:
            yield ("losses",), "there is nothing to minimise; add a loss"
        for name in self.losses:
            if name in NETWORK_PARTS or not name.replace("-", "_").isidentifier():
                yield ("losses", name), "a loss needs a plain name other than encoder and heads"
            if all(phase.minimise and name not in phase.minimise for phase in self.phases):
                yield ("losses", name), "no phase minimises this loss; add it to one, or remove it"
        updatable = [*NETWORK_PARTS, NORMS, *self.losses]
        for index, phase in enumerate(self.phases):
            for name in set(phase.minimise or ()) - set(self.losses):
                place = ("phases", index, "minimise", name)
                yield place, f"there is no such loss; {suggest(name, self.losses)}"
            for name in set(phase.update or ()) - set(updatable):
                yield ("phases", index, "update"), f"{name} is unknown; {suggest(name, updatable)}"


class Data(Strict):
    source_labels: LabelNames = {}
    """Renames or merges the source's labels."""
    target_labels: LabelNames = {}
    max_rows: Annotated[int, Field(ge=2)] | None = None
    """Use a seeded sample of each domain."""
    max_adapted_rows: Annotated[int, Field(ge=2)] | None = None
    """Training sees a seeded sample of the target. All its rows are still predicted."""
    validation_share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    """The share of a source that is held out, if it has no validation rows of its own."""
    max_validation_rows: PositiveInt | None = None
    corpus: list[str] = []
    """Data from whose texts word vectors are learnt, in place of the run's own."""


class Reading(Strict):
    """The keys that say how data is read, which are needed before the task is known."""

    modality: Annotated[ComponentSpec, SpecOf(Modality)]
    data: Data = Data()


class Architecture(Strict):
    """The keys that prediction needs."""

    encoder: Annotated[ComponentSpec, SpecOf(Encoder)]
    head: Annotated[ComponentSpec, SpecOf(Head)]
    heads: PositiveInt = 1
    predictor: Annotated[ComponentSpec, SpecOf(Predictor)]
    data: Data = Data()
    precision: Precision = "float32"
    """The format of large matrix products in prediction, and in stages but gradient descent."""


class Recipe(Architecture, Reading):
    description: str = ""
    task: Annotated[ComponentSpec, SpecOf(Task)]
    groups: PositiveInt = 1
    stages: Annotated[list[Annotated[Spec, SpecOf(Stage)]], Field(min_length=1)]
    callbacks: list[Annotated[ComponentSpec, SpecOf(Callback)]] = []
    follow_up: dict[str, Any] = {}
    """Changes to what `assess`, `pick`, `adapt` and `--labelled` do."""
    losses: None = Field(None, exclude=True)
    train: None = Field(None, exclude=True)
    phases: None = Field(None, exclude=True)
    """These three are folded into `stages`. They stand here so that a typo can suggest them."""
    seed: Annotated[NonNegativeInt, Field(lt=2**63)] = 0
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"

    @property
    def adapts(self) -> bool:
        """Whether training reads the target at all."""
        return _reads_target(self.stages)

    @property
    def source_stages(self) -> int:
        """How many opening stages read no target; 0 if they leave the heads untrained."""
        opening = list(takewhile(lambda stage: not _reads_target([stage]), self.stages))
        return len(opening) if _trains_heads(opening) else 0

    @property
    def descents(self) -> list[Descent]:
        """Every stage of gradient descent, also those inside other stages."""
        return [spec for spec in specs_in(self.stages) if isinstance(spec, Descent)]

    def components(self) -> list[ComponentSpec]:
        """Every component that shapes the model."""
        roots = [self.modality, self.task, self.encoder, self.head, self.predictor, self.stages]
        return [spec for spec in specs_in(roots) if isinstance(spec, ComponentSpec)]

    def conflicts(self) -> Iterator[Problem]:
        yield from self._stale_heads()
        if not self.task.entry.load().has_classes:
            yield from self._needs_of_classes()

    def _stale_heads(self) -> Iterator[Problem]:
        """The heads must be trained, and on the features that they will receive."""
        if not _trains_heads(self.stages):
            yield ("stages",), "no stage trains the head on the final features; add one after them"

    def _needs_of_classes(self) -> Iterator[Problem]:
        lacking = f"needs classes, and {self.task.name} has none"
        for number, stage in enumerate(self.stages):
            for spec in stage.walk():
                if isinstance(spec, Descent) and spec.train.balance:
                    yield ("stages", number, "train", "balance"), f"this {lacking}; set it to 0"
                elif isinstance(spec, ComponentSpec) and spec.build().needs_classes:
                    cause = f"the {spec.entry.kind} {spec.name} {lacking}; choose another"
                    yield ("stages", number), cause

    def dump(self) -> dict[str, Any]:
        """Plain data with every default filled in. Read back, it gives the same recipe."""
        plain = self.model_dump(mode="json")
        if len(self.stages) == 1 and isinstance(self.stages[0], Descent):
            stage = plain.pop("stages")[0]
            plain |= {key: stage[key] for key in STAGE_KEYS}
        return {"description": self.description, "extends": None} | plain

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.dump(), sort_keys=False, allow_unicode=True)


def _reads_target(stages: Sequence[Spec]) -> bool:
    return any(each.build().uses_target for each in specs_in(stages) if _is_stage(each))


def _trains_heads(stages: Sequence[Spec]) -> bool:
    trained = False
    for stage in (spec.build() for spec in stages):
        if isinstance(stage, Transform):
            trained &= not stage.moves_source
        elif not isinstance(stage, Calibration):
            trained = True
    return trained


def _is_stage(spec: Spec) -> bool:
    return not isinstance(spec, ComponentSpec) or issubclass(spec.entry.load(), Stage)


def detect_task(labels: Sequence[str], has_classes: bool | None = None) -> tuple[str, str]:
    """The name of the task that suits the source's labels, and the reason.

    `has_classes` narrows the choice. A caller who rules classes out needs no other evidence.
    """
    ranked = catalog().ranked("task").items()
    tasks = {name: task for name, task in ranked if has_classes in (None, task.has_classes)}
    for name, task in tasks.items():
        if reason := task.suits(labels):
            return name, reason
    if tasks and has_classes is not None:
        return list(tasks)[-1], "the estimator asks for it"
    raise UserError("No installed task suits the source's labels. Name one with task=NAME.")


def load_recipe(
    path: Path, kind: str, overrides: Mapping[str, Any] | None = None, task: str | None = None
) -> Recipe:
    """The recipe in a file, for one kind of data. The task that it names beats `task`."""
    return recipe_from(resolved(path, kind, overrides, task), str(path))


def resolved(
    path: Path, kind: str, overrides: Mapping[str, Any] | None = None, task: str | None = None
) -> Block:
    task = written_type(resolve(path, kind, overrides), "task") or task
    return resolve(path, kind, overrides, task or detect_task(Task.sample_labels)[0])


def recipe_from(written: Block, name: str) -> Recipe:
    """Validates a resolved block."""
    written = written.without("extends")
    shared, block = written.only(STAGE_KEYS), written.without(*STAGE_KEYS)
    stages = written.get("stages") or [Block()]
    if isinstance(stages, list):
        # Merged before validation, so that an error finds the line of a shared key.
        stages = [
            merge(shared, x) if isinstance(x, Block) and "type" not in x else x for x in stages
        ]
    block.put("stages", stages, written.origins.get("stages", name))

    def parse_descent(stage: Block) -> Descent:
        merged = any(stage is each for each in stages)
        return Descent.model_validate(stage if merged else merge(shared, stage))

    token = UNTYPED_STAGE.set(parse_descent)
    try:
        recipe = validate(Recipe, block, name)
    except UserError as error:
        # A recipe without stages is checked as one with a single stage.
        message = (
            str(error) if written.get("stages") else re.sub(r" stages\.0(\.|: )", " ", str(error))
        )
        raise UserError(message) from error
    finally:
        UNTYPED_STAGE.reset(token)
    unused = [key for key in shared if shared.origins[key] == OVERRIDE and not recipe.descents]
    if unused:
        validate(Descent, shared, name)
        log.warning("The override of `%s` has no effect: no stage is gradient descent.", unused[0])
    return recipe
