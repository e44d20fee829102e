"""Central moment discrepancy, as a plugin for dakit."""

from pathlib import Path

import dakit

DAKIT_API = 1


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {"alignment": {"cmd": ".losses:CentralMoments"}}


@dakit.hookimpl
def dakit_recipes() -> Path:
    return Path(__file__).parent / "recipes"
