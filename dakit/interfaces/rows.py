"""A domain's inputs, without labels: all that preprocessors and the trainer see of a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

from dakit.interfaces.digest import digest

Kind = Literal["aspects", "documents"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Span = tuple[int, int]


@dataclass(frozen=True)
class Rows:
    texts: tuple[str, ...]
    aspects: tuple[Span, ...] = ()
    """The characters of the aspect that each row asks about. Documents have none."""
    mentions: tuple[tuple[Span, ...], ...] = ()
    """Every aspect in each row's text, the asked one included."""

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def kind(self) -> Kind:
        return "aspects" if self.aspects else "documents"

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.texts, self.aspects, self.mentions)

    def take(self, ids: Sequence[int]) -> Self:
        return type(self)(
            tuple(self.texts[i] for i in ids),
            self.aspects and tuple(self.aspects[i] for i in ids),
            self.mentions and tuple(self.mentions[i] for i in ids),
        )


@dataclass(frozen=True)
class Corpus:
    """What a preprocessor is fitted on."""

    training: Sequence[Rows]
    """The rows that training sees: the source's and, if the recipe adapts, the target's."""
    others: Sequence[Rows] = ()
    """Rows that will be predicted. Look their words up, and learn nothing from them."""
    background: Sequence[Rows] = ()
    """The recipe's `data.corpus`: texts from which to learn in place of `training`."""
    made_up: bool = False
    """True in a check. Stand in for anything that would need a download or take long."""
