"""The report and its figures as PDF."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from evalkit.reports.blocks import Block, ErrorList, Section, Table, visible
from evalkit.reports.typesetting import no_font_for, typeset, without_font


def as_pdf(title: str, sections: Sequence[Section]) -> bytes:
    """The report as a PDF, without the tables that are not printed."""
    content = [
        {"title": section.title, "blocks": [_for_typst(block) for block in section.blocks if _is_printed(block)]}
        for section in sections
    ]
    report = {"title": visible(title), "sections": content}
    missing = without_font(json.dumps(report, ensure_ascii=False))
    return typeset("report.typ", report | {"warning": no_font_for(missing, "boxes") if missing else None})


def figure_as_pdf(svg: str) -> bytes:
    """Converting takes a fraction of the time that drawing again would, and joins Arabic letters as a browser does."""
    return typeset("figure.typ", svg)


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
