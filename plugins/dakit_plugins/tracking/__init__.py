"""Callbacks that send a run's metrics elsewhere."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"callback": {"tensorboard": ".tensorboard:TensorBoard"}}
