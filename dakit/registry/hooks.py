"""The hooks that a plugin's entry-point module may implement. That module imports no torch."""

from collections.abc import Mapping
from pathlib import Path

import pluggy

API_VERSION = 1
"""A plugin states the version that it was written for as `DAKIT_API`."""

hookspec = pluggy.HookspecMarker("dakit")
hookimpl = pluggy.HookimplMarker("dakit")


@hookspec
def dakit_components() -> Mapping[str, Mapping[str, str]]:
    """{kind: {name: "module:Class"}}. A module that starts with a dot is relative to the plugin."""
    raise NotImplementedError


@hookspec
def dakit_recipes() -> Path:
    """A folder of NAME.yaml recipes."""
    raise NotImplementedError


@hookspec
def dakit_datasets() -> Path:
    """A folder of NAME.yaml descriptions of public data sets."""
    raise NotImplementedError


@hookspec
def dakit_papers() -> Path:
    """A folder with one subfolder of experiment files a paper, for `dakit reproduce`."""
    raise NotImplementedError


@hookspec
def dakit_scaffold() -> Path:
    """The folder of templates that `dakit plugins new` fills in. One plugin provides it."""
    raise NotImplementedError


@hookspec
def dakit_defaults() -> Path:
    """The recipe that every recipe extends unless it says otherwise. One plugin provides it.

    Beside it lies `follow-up.yaml`, with the defaults of every recipe's `follow_up`.
    """
    raise NotImplementedError
