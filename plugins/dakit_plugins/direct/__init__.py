"""Methods that are solved directly on features, with no gradient descent."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {}
