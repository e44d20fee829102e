"""The kinds of component, and the interface behind each."""

from importlib import import_module

# A subclass comes before its base, so that the first match is the closest.
INTERFACES = {
    "modality": "Modality",
    "task": "Task",
    "encoder": "Encoder",
    "fitted-head": "FittedHead",
    "head": "Head",
    "alignment": "Alignment",
    "pseudo-label": "PseudoLabel",
    "auxiliary": "Auxiliary",
    "term": "Term",
    "transform": "Transform",
    "calibration": "Calibration",
    "stage": "Stage",
    "assessor": "Assessor",
    "schedule": "Schedule",
    "selector": "Selector",
    "predictor": "Predictor",
    "optimizer": "Optimizer",
    "vectors": "Vectors",
    "reader": "Reader",
    "callback": "Callback",
}
TERM_KINDS = ("alignment", "pseudo-label", "auxiliary", "term")
STAGE_KINDS = ("stage", "transform", "fitted-head", "calibration")


def interface(kind: str) -> type:
    return getattr(import_module("dakit"), INTERFACES[kind])


def kind_of(cls: object) -> str | None:
    if not isinstance(cls, type):
        return None
    return next((kind for kind in INTERFACES if issubclass(cls, interface(kind))), None)
