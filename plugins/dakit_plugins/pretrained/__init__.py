"""Pretrained transformers as encoders."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"encoder": {"transformer": ".encoder:Transformer"}}
