"""Lets selectors choose among an experiment's finished runs, without target labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dakit.comparison.grid import Cell, PlannedRun
from dakit.interfaces.policies import Candidate
from dakit.recipe.specs import ComponentSpec
from dakit.runs.saving import load_model
from dakit.training.hardware import choose_dtype
from dakit.training.preparation import as_tensors
from dakit.training.selection import score_all
from dakit.utils.precision import products_in

_TARGET_ROWS = 1000


def selector_scores(
    selectors: Sequence[ComponentSpec], finished: Mapping[Cell, PlannedRun]
) -> dict[Cell, dict[str, float]]:
    """Each run's score by each selector. Its peers are the other runs of its pair and seed."""
    rivals: dict[object, list[Cell]] = defaultdict(list)
    for cell in finished if selectors else ():
        rivals[cell.source, cell.target, cell.seed].append(cell)
    found: dict[Cell, dict[str, float]] = defaultdict(dict)
    for cells in rivals.values():
        candidates = [_candidate(finished[cell]) for cell in cells]
        with products_in(choose_dtype("auto", candidates[0].data.labels.device)):
            for part in selectors:
                selector = part.build()
                if len(cells) > 1 or not selector.needs_peers:
                    for cell, score in zip(cells, score_all(selector, candidates), strict=True):
                        found[cell][f"selector {part.name}"] = score
    return found


def _candidate(task: PlannedRun) -> Candidate:
    """The run's first network stands for it."""
    job = task.job()
    model = load_model(task.folder, job.recipe.device)
    target = task.target.adaptable().sample(_TARGET_ROWS, 0).rows
    data = as_tensors(model.preprocessor, job.split_source(), target, job.recipe.device)
    return Candidate(model.networks[0], model.predictor, data)
