"""Document-level encoders."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"encoder": {"han": ".han:HierarchicalAttention"}}
