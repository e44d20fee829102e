"""Writes a new plugin package from the templates that a plugin provides."""

import keyword
import re
from pathlib import Path
from string import Template

from dakit.registry.catalog import catalog, kebab_case
from dakit.registry.hooks import API_VERSION
from dakit.registry.kinds import INTERFACES
from dakit.utils.errors import UserError


def write_plugin(folder: Path) -> str:
    """The folder's name names the package. Gives the name of its component and recipe."""
    name = kebab_case(folder.name).removeprefix("dakit-")
    title = name.title().replace("-", "")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or keyword.iskeyword(title):
        raise UserError(f"{folder.name!r} cannot name a plugin. Use letters, digits and hyphens.")
    taken = {entry.name for entry in catalog().all("recipe", *INTERFACES)}
    if name in taken | {"toolkit", "plugins", "recipes"}:
        raise UserError(f"The name {name} is taken. Choose another.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is never overwritten. Choose another name.")
    fields = {"name": name, "module": f"dakit_{name.replace('-', '_')}", "title": title}
    templates = catalog().find("scaffold", "scaffold").path
    for template in templates.rglob("*.template"):
        place = str(template.relative_to(templates).with_suffix(""))
        path = folder / place.replace("MODULE", fields["module"]).replace("NAME", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template(template.read_text(encoding="utf-8")).substitute(fields, api=API_VERSION)
        path.write_text(text, encoding="utf-8")
    return name
