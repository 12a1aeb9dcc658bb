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

from evalkit.reports.blocks import Block, Errors, Section, Table, visible

_TEMPLATES = Path(__file__).parent / "templates"
_ERRORS_IN_PDF = 5  # for each evaluation and task
_ERRORS_WITHOUT_SCRIPTS = 20


def as_html(title: str, sections: Sequence[Section]) -> str:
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
        as_data=lambda block: [[*vars(error).values()] for error in block.errors],
    )


def as_pdf(title: str, sections: Sequence[Section]) -> bytes:
    content = [
        {"title": s.title, "blocks": [_for_typst(block) for block in s.blocks if getattr(block, "is_printed", True)]}
        for s in sections
    ]
    return typst.compile(
        str(_TEMPLATES / "report.typ"),
        font_paths=[str(Path(matplotlib.get_data_path()) / "fonts" / "ttf")],
        ignore_system_fonts=True,
        sys_inputs={"report": json.dumps({"title": visible(title), "sections": content})},
    )


def _for_typst(block: Block) -> dict[str, Any]:
    if isinstance(block, Table):
        return {
            "kind": "table",
            "caption": block.caption,
            "columns": block.columns,
            "rows": block.rows(block.shown),
        }
    if isinstance(block, Errors):
        return {
            "kind": "errors",
            "comparisons": block.comparisons,
            "errors": list(map(asdict, _examples(block, _ERRORS_IN_PDF))),
        }
    return asdict(block)


def _examples(block: Errors, most: int) -> list[Any]:
    return [
        error
        for comparison in block.comparisons
        for error in [e for e in block.errors if e.comparison == comparison][:most]
    ]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
