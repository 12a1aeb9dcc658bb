"""The report as one HTML file. Its template never reads corpus text as markup."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import jinja2

from evalkit.reports.blocks import ErrorList, Section, Table, visible
from evalkit.reports.page_data import PackedErrors, PageErrors, address_of

MOST_BYTES = 10_000_000
_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("page.js", "filters.js")
_SPARE_BYTES = 1000  # for the sentence that says how many errors the page holds


def as_html(title: str, sections: Sequence[Section]) -> str:
    """The report as one page that loads nothing. The errors get the room that the rest leaves."""
    blocks = [block for section in sections for block in section.blocks]
    links = [link for block in blocks if isinstance(block, Table) for link in block.links.values()]
    errors = next((PageErrors(block, links) for block in blocks if isinstance(block, ErrorList)), None)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"base64": lambda text: _base64(text.encode()), "visible": visible, "address": address_of}
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    render = partial(
        environment.get_template("report.html").render,
        title=title,
        sections=sections,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        has_errors=lambda link: errors is not None and errors.has_any(link),
    )
    without_errors = render(packed=PackedErrors())
    if errors is None:
        return without_errors
    return render(packed=errors.packed(MOST_BYTES - len(without_errors.encode()) - _SPARE_BYTES))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
