"""The format version of saved runs and models, and the versions of what made them."""

import json
import platform
from pathlib import Path
from typing import Any

from evalkit.support.errors import InputError, as_damage

FORMAT = 2


def read_versioned(path: Path) -> dict[str, Any]:
    """The JSON that describes a model or a run. A damaged file and a newer format are refused."""
    with as_damage(path, "Copy the folder again, or repeat the command that made it"):
        saved = json.loads(path.read_text(encoding="utf-8"))
        version = int(saved["format"])
    if version > FORMAT:
        raise InputError(
            f"{path} has format version {version}, and this evalkit reads up to {FORMAT}. Upgrade evalkit."
        )
    return saved


def installed_versions(*packages: str) -> dict[str, str]:
    """Of Python and these packages."""
    from importlib.metadata import PackageNotFoundError, version  # slow to import, and tagging does without it

    versions = {"python": platform.python_version()}
    for package in packages:
        try:
            versions[package] = version(package) or "unknown"
        except PackageNotFoundError:
            versions[package] = "not installed"
    return versions
