"""One network with its own copy of every term."""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from typing import Any

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm, _NormBase

from dakit.interfaces.network import Network
from dakit.interfaces.terms import Term
from dakit.recipe.schema import NETWORK_PARTS, NORMS
from dakit.training.matching import ShareMatching

_NORMALISATIONS = (_NormBase, nn.LayerNorm, nn.GroupNorm, nn.RMSNorm)


class Group(nn.Module):
    def __init__(
        self, network: Network, terms: Mapping[str, Term], matching: ShareMatching | None = None
    ) -> None:
        super().__init__()
        self.network, self.matching = network, matching
        self.terms = dict(terms)
        # A ModuleDict would refuse names such as `train` and `update`.
        self._terms = nn.ModuleList(terms.values())
        self.adversaries = {
            name: adversary for name, term in terms.items() if (adversary := term.own_adversary())
        }

    @property
    def parts(self) -> dict[str, nn.Module]:
        """The modules that an update can move, by name."""
        return {"encoder": self.network.encoder, "heads": self.network.heads, **self.terms}

    def trainable(self, names: Iterable[str] | None = None) -> list[nn.Parameter]:
        """The parameters of the named parts, or of all; never an adversary's."""
        taken = {id(p) for adversary in self.adversaries.values() for p in adversary.parameters()}
        norms = [m for m in self.network.encoder.modules() if isinstance(m, _NORMALISATIONS)]
        known = {NORMS: nn.ModuleList(norms), **self.parts}
        modules = nn.ModuleList(known[name] for name in (self.parts if names is None else names))
        return [p for p in modules.parameters() if p.requires_grad and id(p) not in taken]

    def batch_norms(self, outside: Collection[str]) -> list[_BatchNorm]:
        """The network's layers that keep running statistics, but for those of the named parts."""
        moved = {"encoder" if name == NORMS else name for name in outside}
        held = nn.ModuleList(self.parts[name] for name in NETWORK_PARTS if name not in moved)
        return [m for m in held.modules() if isinstance(m, _BatchNorm) and m.track_running_stats]

    def snapshot(self) -> dict[str, Any]:
        return deepcopy(self.state_dict())
