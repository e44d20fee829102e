"""One network with its own copy of every term."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from torch import nn

from dakit.interfaces.network import Network
from dakit.interfaces.terms import Adversary, Term


class Group(nn.Module):
    def __init__(self, network: Network, terms: Mapping[str, Term]) -> None:
        super().__init__()
        self.network = network
        self.terms = dict(terms)
        # A ModuleDict would refuse names such as `train` and `update`.
        self._terms = nn.ModuleList(terms.values())
        self.adversaries: dict[str, Adversary] = {
            name: term.adversary for name, term in terms.items() if hasattr(term, "adversary")
        }

    @property
    def parts(self) -> dict[str, nn.Module]:
        """What a phase may name under `update`."""
        return {"encoder": self.network.encoder, "heads": self.network.heads, **self.terms}

    def trainable(self, names: Iterable[str] | None = None) -> list[nn.Parameter]:
        """The parameters of the named parts, or of all; never an adversary's."""
        taken = {id(p) for adversary in self.adversaries.values() for p in adversary.parameters()}
        modules = nn.ModuleList(
            self.parts[name] for name in (self.parts if names is None else names)
        )
        return [p for p in modules.parameters() if p.requires_grad and id(p) not in taken]

    def snapshot(self) -> dict[str, Any]:
        return deepcopy(self.state_dict())
