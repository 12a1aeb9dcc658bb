"""The format version of saved runs and models."""

import json
from pathlib import Path
from typing import Any

from evalkit.support.errors import InputError

FORMAT = 1


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        version = int(saved["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Copy the folder again, or repeat the command that made it.") from None
    if version > FORMAT:
        raise InputError(
            f"{path} has format version {version}, and this evalkit reads up to {FORMAT}. Upgrade evalkit."
        )
    return saved
