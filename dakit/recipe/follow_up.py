"""What `assess`, `pick`, `adapt` and `--labelled` do, which a recipe's `follow_up` may change."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat

from dakit.interfaces.assessment import Assessor
from dakit.interfaces.stages import Stage
from dakit.recipe.blocks import Block, as_blocks
from dakit.recipe.resolve import merge, resolve
from dakit.recipe.specs import ComponentSpec, SpecOf
from dakit.recipe.validation import Strict, validate
from dakit.registry.catalog import catalog

Stages = list[Annotated[ComponentSpec, SpecOf(Stage)]]


class Margin(Strict):
    """Half the range around an accuracy that was estimated without labels is the sum of these."""

    least: NonNegativeFloat
    per_shift: NonNegativeFloat
    """Times the shift, up to 1."""
    per_disagreement: NonNegativeFloat
    """Times the standard deviation of the assessors' estimates."""
    hidden_shift: NonNegativeFloat
    """The least shift behind a trained encoder, which may have learnt to hide it."""


class FollowUp(Strict):
    assessors: Annotated[list[Annotated[ComponentSpec, SpecOf(Assessor)]], Field(min_length=1)]
    with_labels: Stages
    """They run last, if there are labelled target rows."""
    with_new_target: Stages
    """`adapt` runs them, unless the recipe's own stages can adapt without the encoder."""
    margin: Margin
    coverage: Annotated[float, Field(gt=0, lt=1)]
    """That of the intervals from labelled rows."""


class _Written(Strict):
    follow_up: FollowUp


def follow_up_for(task: str, changes: Mapping[str, Any] | None, name: str) -> FollowUp:
    """The installed defaults for a task, with the `changes` of the recipe called `name`."""
    file = catalog().find("defaults", "defaults").path.with_name("follow-up.yaml")
    block = Block()
    block.put("follow_up", merge(_defaults(file, task), as_blocks(changes or {}, name)), name)
    return validate(_Written, block, name).follow_up


@cache
def _defaults(file: Path, task: str) -> Block:
    return resolve(file, None, None, task).only(FollowUp.model_fields)
