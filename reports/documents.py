"""The report as one HTML file and as a PDF. Neither template ever reads corpus text as markup."""

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import typst

from evalkit.reports.blocks import Block, ErrorList, Section, Table, WordError, visible

_TEMPLATES = Path(__file__).parent / "templates"
_ERRORS_IN_PDF = 5  # for each evaluation and task
_ERRORS_WITHOUT_SCRIPTS = 20


def as_html(title: str, sections: Sequence[Section]) -> str:
    """The report as one page that loads nothing."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"base64": lambda text: _base64(text.encode()), "visible": visible}
    script = (_TEMPLATES / "filters.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        title=title,
        sections=sections,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        examples=lambda block: _examples(block, _ERRORS_WITHOUT_SCRIPTS),
        as_data=_for_filters,
    )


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
            "errors": list(map(asdict, _examples(block, _ERRORS_IN_PDF))),
        }
    return asdict(block)


def _is_printed(block: Block) -> bool:
    return block.is_printed if isinstance(block, Table) else True


def _for_filters(block: ErrorList) -> list[list[object]]:
    """Each error as a list, in the order in which filters.js unpacks it."""
    return [[error.comparison, error.location, error.context, error.gold, error.answers] for error in block.errors]


def _examples(block: ErrorList, most: int) -> list[WordError]:
    """The first errors of each comparison."""
    examples = []
    for comparison in block.comparisons:
        examples += [error for error in block.errors if error.comparison == comparison][:most]
    return examples


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
