"""Documents and aspects as kinds of data."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"modality": {"aspects": ".aspects:Aspects", "documents": ".documents:Documents"}}
