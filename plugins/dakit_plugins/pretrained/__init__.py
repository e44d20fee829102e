"""Pretrained transformers as encoders, and the terms that need one."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "encoder": {"transformer": ".encoder:Transformer"},
        "term": {"masked-language-model": ".masked_words:MaskedLanguageModel"},
    }
