"""Encoders of numeric features."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"encoder": {"feedforward": ".feedforward:Feedforward"}}
