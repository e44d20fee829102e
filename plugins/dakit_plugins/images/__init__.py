"""Images as data, and the pretrained backbones that read them."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"modality": {"images": ".modality:Images"}, "encoder": {"image": ".encoder:Backbone"}}
