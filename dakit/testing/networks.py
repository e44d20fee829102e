"""The contracts of encoders and heads."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import torch
from hypothesis import strategies as st
from torch import Tensor

from dakit.data.synthetic import synthetic_domain
from dakit.interfaces.network import Encoder, Preprocessor
from dakit.interfaces.rows import Corpus, Rows
from dakit.registry.catalog import catalog
from dakit.testing import strategies
from dakit.testing.calls import Call, ModuleContract
from dakit.testing.common import module_rules
from dakit.testing.contract import Rule, UncheckableError, expect, expect_close, through_json

_CLASSES = 3
_LONG_TEXT = "the soup was good , and the bread was bad . the service was there today".split() * 3  # noqa: SIM905


class EncoderContract(ModuleContract):
    """Texts and features are drawn. Rows of any other kind come from their modality's `sample`."""

    def __init__(self, build: Callable[[], Encoder]) -> None:
        super().__init__(build)
        installed = [entry.name for entry in catalog().all("modality")]
        self.kinds = [kind for kind in installed if kind in build().kinds]

    @cached_property
    def samples(self) -> dict[str, Rows]:
        if not self.kinds:
            raise UncheckableError("it cannot be checked, since no installed modality suits it")
        return {kind: synthetic_domain("source", kind).rows for kind in self.kinds}

    @cached_property
    def preprocessors(self) -> dict[str, Preprocessor]:
        found = {kind: self.build().preprocessor() for kind in self.samples}
        for kind, preprocessor in found.items():
            preprocessor.fit(Corpus([self.samples[kind]]))
        return found

    def strategy(self) -> st.SearchStrategy[Rows]:
        return st.one_of(*map(self._drawn, self.samples))

    def typical(self) -> list[Rows]:
        texts = [_LONG_TEXT[:3], _LONG_TEXT[2:15], _LONG_TEXT[7:13]]
        return [self._rows(texts, kind) for kind in self.samples]

    def degenerate(self) -> list[Rows]:
        return [self._rows([["unheard"]], kind) for kind in self.samples]

    def batch_mate(self, kind: str) -> Rows:
        return self._rows([_LONG_TEXT], kind)

    def _drawn(self, kind: str) -> st.SearchStrategy[Rows]:
        return strategies.texts().map(lambda texts: self._rows(texts, kind))

    def _rows(self, texts: list[list[str]], kind: str) -> Rows:
        """The texts as rows or, for a kind that has no texts, one sampled row for each."""
        sample = self.samples[kind]
        if kind in strategies.KINDS:
            return replace(strategies.rows_from(texts, kind), about=sample.about)
        return sample.take([len(words) % len(sample) for words in texts])

    def prepare(self, case: Rows, dtype: torch.dtype = torch.float64, seed: int = 0) -> Call:
        torch.default_generator.manual_seed(seed)
        encoder = self.build()
        encoder.setup(self.preprocessors[case.kind])
        batch = self.preprocessors[case.kind](case)
        for tensors in (batch.tokens, batch.rows):
            tensors |= {
                n: x.to(dtype if x.is_floating_point() else x.dtype, copy=True)
                for n, x in tensors.items()
            }
        # A first pass, on a copy, builds any layer whose size the rows decide.
        encoder.to(dtype).eval()(deepcopy(batch))
        return Call(encoder, batch.tokens | batch.rows, lambda: encoder(batch).features)

    def rules(self) -> list[Rule]:
        return [
            Rule("shapes", encoding_shapes, "typical"),
            Rule("padding", ignores_batch_mates),
            Rule("preprocessor round trip", preprocessor_round_trip, "typical"),
            *module_rules(self),
        ]


def encoding_shapes(contract: EncoderContract, case: Rows) -> None:
    batch = contract.preprocessors[case.kind](case)
    encoding = contract.prepare(case, torch.float32).module.train()(batch)
    shape = list(encoding.features.shape)
    expect(
        len(shape) == 2 and shape[0] == len(case),
        f"{len(case)} rows give features of shape {shape}",
    )
    for name, stream in encoding.tokens.items():
        entries, tokens = len(stream), batch.layout.total
        expect(entries == tokens, f"the stream {name} has {entries} entries for {tokens} tokens")


def ignores_batch_mates(contract: EncoderContract, case: Rows) -> None:
    together = Rows.join([contract.batch_mate(case.kind), case])
    for row, features in enumerate(contract.prepare(together).run()[1:]):
        expect_close(
            contract.prepare(case.take([row])).run()[0],
            features,
            "a row gives {} alone and {} beside a longer row: padding or other rows leak in",
        )


def preprocessor_round_trip(contract: EncoderContract, case: Rows) -> None:
    fitted, restored = contract.preprocessors[case.kind], contract.build().preprocessor()
    state = fitted.state()
    plain = {name: value for name, value in state.items() if not isinstance(value, Tensor)}
    restored.load_state(state | through_json(plain))
    before, after = fitted(case), restored(case)
    for name, value in (before.tokens | before.rows).items():
        same = value.equal((after.tokens | after.rows)[name])
        expect(same, f"restored from its state, the preprocessor gives another {name}")


class HeadContract(ModuleContract):
    def strategy(self) -> st.SearchStrategy[Tensor]:
        return strategies.features()

    def typical(self) -> list[Tensor]:
        return [torch.randn(5, 4, generator=torch.Generator().manual_seed(0)).double()]

    def degenerate(self) -> list[Tensor]:
        return [torch.zeros(1, 2).double(), torch.tensor([[1000.0, -1000.0]]).double()]

    def prepare(self, case: Tensor, dtype: torch.dtype = torch.float64, seed: int = 0) -> Call:
        torch.default_generator.manual_seed(seed)
        head = self.build()
        head.setup(case.shape[1], _CLASSES)
        head.to(dtype).eval()
        features = case.to(dtype, copy=True).requires_grad_()
        return Call(head, {"features": features}, lambda: head(features))

    def rules(self) -> list[Rule]:
        return [
            Rule("shapes", logit_shapes),
            Rule("row order", rows_are_independent),
            *module_rules(self),
        ]


def logit_shapes(contract: HeadContract, case: Tensor) -> None:
    shape = list(contract.prepare(case).run().shape)
    expect(shape == [len(case), _CLASSES], f"{len(case)} rows and {_CLASSES} classes give {shape}")


def rows_are_independent(contract: HeadContract, case: Tensor) -> None:
    message = "a row's logits are {} alone and {} among other rows"
    expect_close(contract.prepare(case[-1:]).run()[0], contract.prepare(case).run()[-1], message)
