"""The report as a PDF. Its template never reads corpus text as markup."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib
import typst

from evalkit.reports.blocks import Block, ErrorList, Section, Table, visible

_TEMPLATES = Path(__file__).parent / "templates"


def as_pdf(title: str, sections: Sequence[Section]) -> bytes:
    """The report as a PDF, without the tables that are not printed."""
    content = [
        {"title": section.title, "blocks": [_for_typst(block) for block in section.blocks if _is_printed(block)]}
        for section in sections
    ]
    return typst.compile(
        str(_TEMPLATES / "report.typ"),
        font_paths=[str(Path(matplotlib.get_data_path()) / "fonts" / "ttf")],
        sys_inputs={"report": json.dumps({"title": visible(title), "sections": content})},
    )


def _for_typst(block: Block) -> dict[str, Any]:
    if isinstance(block, Table):
        return {
            "kind": "table",
            "caption": block.caption,
            "columns": block.columns,
            "rows": block.rows,
        }
    if isinstance(block, ErrorList):
        return {
            "kind": "errors",
            "comparisons": block.comparisons,
            "errors": list(map(asdict, block.errors)),
        }
    return asdict(block)


def _is_printed(block: Block) -> bool:
    return block.is_printed if isinstance(block, Table) else True
