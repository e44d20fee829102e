"""A domain's inputs, without labels: all that preprocessors and the trainer see of a target."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Literal, Self, get_args

from dakit.utils.digest import digest
from dakit.utils.errors import UserError

Kind = Literal["aspects", "documents", "features"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Rows:
    texts: tuple[str, ...] = ()
    aspects: tuple[Span, ...] = ()
    """The characters of the aspect that each row asks about. Documents have none."""
    mentions: tuple[tuple[Span, ...], ...] = ()
    """Every aspect in each row's text, the asked one included."""
    features: Any = None
    """In place of texts: a float32 array or CSR matrix, [rows, width]."""
    feature_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.texts) if self.features is None else self.features.shape[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def kind(self) -> Kind:
        return (
            "features" if self.features is not None else "aspects" if self.aspects else "documents"
        )

    @property
    def sparse(self) -> bool:
        return hasattr(self.features, "indptr")

    @cached_property
    def fingerprint(self) -> str:
        if (x := self.features) is None:
            return digest(self.texts, self.aspects, self.mentions)
        arrays = (x.indptr, x.indices, x.data) if self.sparse else (x,)
        hashes = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
        return digest(hashes, x.shape, self.feature_names)

    def contents(self) -> Sequence[str | bytes]:
        """Something for each row that is equal where texts, or features, are."""
        if (x := self.features) is None:
            return self.texts
        if not self.sparse:
            return [row.tobytes() for row in x]
        return [x.indices[a:b].tobytes() + x.data[a:b].tobytes() for a, b in pairwise(x.indptr)]

    def take(self, ids: Sequence[int]) -> Self:
        if self.features is not None:
            return type(self)(features=self.features[list(ids)], feature_names=self.feature_names)
        fields: Any = (self.texts, self.aspects, self.mentions)
        return type(self)(*(field and tuple(field[i] for i in ids) for field in fields))

    def chunks(self, size: int) -> Iterator[Self]:
        """Consecutive parts of at most `size` rows."""
        for start in range(0, len(self), size):
            yield self if len(self) <= size else self.take(range(len(self))[start : start + size])

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all the parts, in order."""
        if parts[0].features is None:
            fields: Any = zip(*((p.texts, p.aspects, p.mentions) for p in parts), strict=True)
            joined: Any = [tuple(chain(*field)) for field in fields]
            return cls(*joined)
        import numpy as np
        import scipy.sparse

        width, names = max(part.features.shape[1] for part in parts), parts[0].feature_names
        width = width if parts[0].sparse else parts[0].features.shape[1]
        matrices = [part.matched(names, width) for part in parts]
        if any(part.sparse for part in parts):
            return cls(features=scipy.sparse.vstack(list(map(scipy.sparse.csr_array, matrices))))
        return cls(features=np.concatenate(matrices), feature_names=names)

    def matched(self, names: Sequence[str], width: int) -> Any:
        """The features in another set's columns: by name where both have names, else by place.

        A sparse file does not state its width, so its columns are cut or filled with zeros.
        """
        if names and self.feature_names:
            places = {name: place for place, name in enumerate(self.feature_names)}
            for name in sorted(set(names) - set(places)):
                raise UserError(f"The source has a feature column {name!r}, and these rows do not.")
            return self.features[:, [places[name] for name in names]]
        if self.features.shape[1] == width:
            return self.features
        if not self.sparse:
            raise UserError(
                f"The source has {width} features, and these rows {self.features.shape[1]}."
            )
        resized = self.features.copy()
        resized.resize(len(self), width)
        return resized


@dataclass(frozen=True)
class Corpus:
    """What a preprocessor is fitted on."""

    training: Sequence[Rows]
    """The rows that training sees: the source's and then, if the recipe adapts, the target's."""
    others: Sequence[Rows] = ()
    """Rows that will be predicted. Look their words up, and learn nothing from them."""
    background: Sequence[Rows] = ()
    """The recipe's `data.corpus`: texts from which to learn in place of `training`."""
    made_up: bool = False
    """True in a check. Stand in for anything that would need a download or take long."""
