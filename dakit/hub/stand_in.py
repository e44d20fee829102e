"""What takes a pretrained model's place in a check."""

from typing import Any

import torch

from dakit.hub.encoder import Pretrained


def tiny_model(family: str, **settings: Any) -> Pretrained:
    """A very small, untrained transformer that is the same each time, and caches nothing."""
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 12, "intermediate_size": 16}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        return Pretrained(AutoModel.from_config(AutoConfig.for_model(family, **sizes | settings)))
