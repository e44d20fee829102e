"""Pretrained transformers as encoders, and the parts that build on a pretrained encoder."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "encoder": {"bottleneck": ".bottleneck:Bottleneck", "transformer": ".encoder:Transformer"},
        "stage": {"unfreeze": ".unfreeze:Unfreeze"},
        "term": {"masked-language-model": ".masked_words:MaskedLanguageModel"},
    }
