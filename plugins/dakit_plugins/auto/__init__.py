"""The stages with which `auto` chooses how to adapt."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {}
