"""DIFD's two layers (Hu et al. 2019). Each wraps any encoder that has token states."""

from typing import Any, Self

from torch import Tensor, nn

import dakit
from dakit.nn import BilinearScore, tanh_score


class Wrapper(dakit.TokenEncoder):
    """An encoder that hands everything on to `over`, until a subclass replaces a half."""

    def __init__(self, over: dakit.TokenEncoder) -> None:
        super().__init__()
        self.over, self.kinds = over, over.kinds

    def identity(self) -> dict[str, str]:
        return self.over.identity()

    def for_check(self, skipped: list[str]) -> Self:
        self.over = self.over.for_check(skipped)
        return self

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        return self.over.perturb(batch)

    def preprocessor(self) -> dakit.Preprocessor:
        return self.over.preprocessor()

    def setup(self, preprocessor: Any) -> None:
        self.over.setup(preprocessor)
        self.width, self.input_width = self.over.width, self.over.input_width

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        return self.over.token_states(batch)

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        return self.over.pool(batch, tokens)


class ContextAllocation(Wrapper):
    """Shares each state h between `states` and `specific` by softmax(W_b tanh(W_a h))."""

    def setup(self, preprocessor: Any) -> None:
        super().setup(preprocessor)
        self.hidden = nn.Linear(self.width, self.width, bias=False)
        self.shares = nn.Linear(self.width, 2, bias=False)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        tokens = self.over.token_states(batch)
        states = tokens["states"]
        # A softmax of two scores is the sigmoid of their difference.
        share = tanh_score(
            states, self.hidden, self.shares.weight[0] - self.shares.weight[1]
        ).sigmoid()
        invariant = states * share[:, None]
        return tokens | {"states": invariant, "specific": states - invariant, "allocation": share}


class AspectAttention(Wrapper):
    """Pools states h with weights tanh(h . W a + b), where a is the sum of the aspect's states.

    The paper uses these signed weights as they are; `softmax` normalises them.
    """

    def __init__(self, over: dakit.TokenEncoder, softmax: bool = True) -> None:
        super().__init__(over)
        if "aspects" not in over.kinds:
            raise ValueError("the encoder under `over` must be one that reads aspects")
        self.kinds, self.softmax = ("aspects",), softmax

    def setup(self, preprocessor: Any) -> None:
        super().setup(preprocessor)
        self.score = BilinearScore(self.width, self.width)

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        layout, states = batch.layout, tokens["states"]
        weights = self.score(states, layout, layout.sum(states, batch.tokens["aspect"]))
        if self.softmax:
            weights = layout.softmax(weights)
        return dakit.Encoding(layout.sum(states, weights), tokens | {"attention": weights})
