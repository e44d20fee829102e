"""Terms through which groups teach each other (Xue et al. 2020)."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

import dakit
from dakit.nn import teaching_loss


class PeerTerm(dakit.PseudoLabel):
    """On `both` domains, the loss is the sum of the two."""

    properties = {"non-negative"}

    def __init__(self, domain: Literal["target", "source", "both"] = "target") -> None:
        super().__init__()
        self.domains = ("source", "target") if domain == "both" else (domain,)
        self.uses_target = "target" in self.domains

    def setup(self, setup: dakit.Setup) -> None:
        setup.require(setup.groups > 1, "peers; set `groups` to 2 or more")

    def forward(self, step: dakit.Step) -> Tensor:
        losses = [
            self.loss(getattr(step, domain), [getattr(peer, domain) for peer in step.peers])
            for domain in self.domains
        ]
        return torch.stack(losses).sum()


class MutualLearning(PeerTerm):
    """The sum over peers of KL(peer's prediction || own prediction) (Zhang et al. 2018).

    The peers' logits are divided by `temperature`; below 1 that sharpens them.
    """

    def __init__(self, temperature: PositiveFloat = 1.0, **options: Any) -> None:
        super().__init__(**options)
        self.temperature = temperature

    def student(self, view: dakit.View, peer: int) -> Tensor:
        return view.logits

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        losses = [
            teaching_loss(self.student(target, number), peer.logits / self.temperature)
            for number, peer in enumerate(peers)
        ]
        return torch.stack(losses).sum()


class Probers(MutualLearning):
    """DAML's mutual learning: one more head for each peer learns that peer's predictions.

    The loss reaches the probers and their encoder, and leaves every classifier alone.
    """

    def setup(self, setup: dakit.Setup) -> None:
        super().setup(setup)
        self.probers = nn.ModuleList(setup.new_head() for _ in range(setup.groups - 1))

    def student(self, view: dakit.View, peer: int) -> Tensor:
        return self.probers[peer](view.features)

    def stand_in(self, network: dakit.Network) -> dakit.Network:
        """The encoder with its first prober, for `predictor.use`."""
        prober: Any = self.probers[0]
        return dakit.Network(network.encoder, [prober] * len(network.heads))


class FeatureAlignment(PeerTerm):
    """The mean distance between a row's features in this group and in each peer, on both domains.

    Each group moves towards its peers, so two groups together get the whole distance's gradient.
    """

    needs_classes = False

    def __init__(self) -> None:
        super().__init__()

    def forward(self, step: dakit.Step) -> Tensor:
        return self.loss(step.both, [peer.both for peer in step.peers])

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        gaps = target.features - torch.stack([peer.features.detach() for peer in peers])
        return torch.linalg.vector_norm(gaps, dim=2).mean(1).sum()
