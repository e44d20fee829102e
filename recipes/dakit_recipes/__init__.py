"""Every shipped method and experiment, as YAML."""

from pathlib import Path

import dakit

_HERE = Path(__file__).parent


@dakit.hookimpl
def dakit_defaults() -> Path:
    return _HERE / "defaults.yaml"


@dakit.hookimpl
def dakit_recipes() -> Path:
    return _HERE / "methods"


@dakit.hookimpl
def dakit_papers() -> Path:
    return _HERE / "papers"


@dakit.hookimpl
def dakit_scaffold() -> Path:
    return _HERE / "scaffold"
