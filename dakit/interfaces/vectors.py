"""The interface of word-vector sources."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dakit.interfaces.component import Component
from dakit.interfaces.rows import Corpus


class Lexicon(NamedTuple):
    words: Sequence[str]
    vectors: NDArray[np.float32]


class Vectors(Component, ABC):
    @abstractmethod
    def lookup(self, words: Sequence[str], corpus: Corpus) -> Lexicon:
        """Vectors for those of the words that it knows.

        It may add common words, which the run then knows when it meets them in prediction.
        A word's vector must not depend on which other words are asked for.
        """
