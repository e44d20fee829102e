"""The kinds of component, and the interface behind each."""

import dakit

# A subclass comes before its base, so that the first match is the closest.
INTERFACES = {
    "encoder": "Encoder",
    "head": "Head",
    "alignment": "Alignment",
    "pseudo-label": "PseudoLabel",
    "auxiliary": "Auxiliary",
    "term": "Term",
    "schedule": "Schedule",
    "selector": "Selector",
    "predictor": "Predictor",
    "optimizer": "Optimizer",
    "vectors": "Vectors",
    "reader": "Reader",
}
TERM_KINDS = ("alignment", "pseudo-label", "auxiliary", "term")


def interface(kind: str) -> type:
    return getattr(dakit, INTERFACES[kind])


def kind_of(cls: object) -> str | None:
    if not isinstance(cls, type):
        return None
    return next((kind for kind in INTERFACES if issubclass(cls, interface(kind))), None)
