"""The contracts of encoders and heads."""

import json
from collections.abc import Callable

import torch
from hypothesis import strategies as st
from torch import Tensor

from dakit.data.synthetic import synthetic_domain
from dakit.interfaces.network import Encoder
from dakit.interfaces.rows import Corpus, Rows
from dakit.testing import strategies
from dakit.testing.subject import Rule, Subject, Trial, expect, expect_close

_CLASSES = 3
_LONG_TEXT = "the soup was good , and the bread was bad . the service was there today".split() * 3  # noqa: SIM905


class EncoderSubject(Subject):
    def __init__(self, build: Callable[[], Encoder]) -> None:
        super().__init__(build)
        self.preprocessors = {kind: build().preprocessor() for kind in build().kinds}
        for kind, preprocessor in self.preprocessors.items():
            preprocessor.fit(Corpus([synthetic_domain("source", kind).rows]))

    def strategy(self) -> st.SearchStrategy[Rows]:
        return st.one_of(*map(strategies.rows, self.preprocessors))

    def typical(self) -> list[Rows]:
        texts = [_LONG_TEXT[:3], _LONG_TEXT[2:15], _LONG_TEXT[7:13]]
        return [strategies.rows_from(texts, kind) for kind in self.preprocessors]

    def degenerate(self) -> list[Rows]:
        return [strategies.rows_from([["unheard"]], kind) for kind in self.preprocessors]

    def trial(self, case: Rows, dtype: torch.dtype = torch.float64, seed: int = 0) -> Trial:
        torch.manual_seed(seed)
        encoder = self.build()
        encoder.setup(self.preprocessors[case.kind])
        batch = self.preprocessors[case.kind](case)
        for tensors in (batch.tokens, batch.rows):
            tensors |= {
                n: x.to(dtype if x.is_floating_point() else x.dtype, copy=True)
                for n, x in tensors.items()
            }
        encoder.to(dtype).eval()
        return Trial(encoder, batch.tokens | batch.rows, lambda: encoder(batch).features)

    def rules(self) -> list[Rule]:
        return [
            Rule("shapes", encoding_shapes, "typical"),
            Rule("padding", ignores_batch_mates),
            Rule("preprocessor round trip", preprocessor_round_trip, "typical"),
        ]


def encoding_shapes(subject: EncoderSubject, case: Rows) -> None:
    batch = subject.preprocessors[case.kind](case)
    encoding = subject.trial(case, torch.float32).module.train()(batch)
    shape = list(encoding.features.shape)
    expect(
        len(shape) == 2 and shape[0] == len(case),
        f"{len(case)} rows give features of shape {shape}",
    )
    for name, stream in encoding.tokens.items():
        entries, tokens = len(stream), batch.layout.total
        expect(entries == tokens, f"the stream {name} has {entries} entries for {tokens} tokens")


def ignores_batch_mates(subject: EncoderSubject, case: Rows) -> None:
    long = strategies.rows_from([_LONG_TEXT], case.kind)
    together = Rows.join([long, case])
    for row, features in enumerate(subject.trial(together).run()[1:]):
        expect_close(
            subject.trial(case.take([row])).run()[0],
            features,
            "a row gives {} alone and {} beside a longer text: padding or other rows leak in",
        )


def preprocessor_round_trip(subject: EncoderSubject, case: Rows) -> None:
    fitted, restored = subject.preprocessors[case.kind], subject.build().preprocessor()
    state = fitted.state()
    plain = {name: value for name, value in state.items() if not isinstance(value, Tensor)}
    restored.load_state(state | json.loads(json.dumps(plain)))
    before, after = fitted(case), restored(case)
    for name, value in (before.tokens | before.rows).items():
        same = value.equal((after.tokens | after.rows)[name])
        expect(same, f"restored from its state, the preprocessor gives another {name}")


class HeadSubject(Subject):
    def strategy(self) -> st.SearchStrategy[Tensor]:
        return strategies.features()

    def typical(self) -> list[Tensor]:
        return [torch.randn(5, 4, generator=torch.Generator().manual_seed(0)).double()]

    def degenerate(self) -> list[Tensor]:
        return [torch.zeros(1, 2).double(), torch.tensor([[1000.0, -1000.0]]).double()]

    def trial(self, case: Tensor, dtype: torch.dtype = torch.float64, seed: int = 0) -> Trial:
        torch.manual_seed(seed)
        head = self.build()
        head.setup(case.shape[1], _CLASSES)
        head.to(dtype).eval()
        features = case.to(dtype, copy=True).requires_grad_()
        return Trial(head, {"features": features}, lambda: head(features))

    def rules(self) -> list[Rule]:
        return [Rule("shapes", logit_shapes), Rule("row order", rows_are_independent)]


def logit_shapes(subject: HeadSubject, case: Tensor) -> None:
    shape = list(subject.trial(case).run().shape)
    expect(shape == [len(case), _CLASSES], f"{len(case)} rows and {_CLASSES} classes give {shape}")


def rows_are_independent(subject: HeadSubject, case: Tensor) -> None:
    complaint = "a row's logits are {} alone and {} among other rows"
    expect_close(subject.trial(case[-1:]).run()[0], subject.trial(case).run()[-1], complaint)
