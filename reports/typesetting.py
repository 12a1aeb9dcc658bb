"""Typst sets every PDF. It shapes any script, with the bundled fonts and then with those of the machine."""

import atexit
import json
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import matplotlib
import typst
from fontTools.unicodedata import script, script_name

from evalkit.support.wording import first_few

_TEMPLATES = Path(__file__).parent / "templates"
_BETTER_KNOWN_AS = {"Han": "Chinese", "Hangul": "Korean", "Hiragana": "Japanese", "Katakana": "Japanese"}
_NO_SCRIPT = ("Common", "Inherited", "Unknown")


def typeset(template: str, content: object) -> bytes:
    """The PDF that a template makes of some content, which it gets as JSON and so never as markup."""
    # pdflatex warns of pictures in a later version than 1.5.
    return typst.compile(
        str(_TEMPLATES / template),
        font_paths=_fonts(),
        sys_inputs={"content": json.dumps(content)},
        pdf_standards="1.5",
    )


def without_font(text: str) -> set[str]:
    """The characters of a text that no font has."""
    characters = sorted(character for character in set(text) if not character.isascii())
    found = typst.query(
        str(_TEMPLATES / "missing.typ"),
        "metadata",
        field="value",
        one=True,
        font_paths=_fonts(),
        sys_inputs={"content": json.dumps(characters)},
    )
    return set(json.loads(found))


def no_font_for(characters: Iterable[str], shown_as: str) -> str:
    """Tells the reader which scripts are missing, and what to do."""
    scripts = {character: script_name(script(character)) for character in characters}
    names = {_BETTER_KNOWN_AS.get(name, name) for name in scripts.values() if name not in _NO_SCRIPT}
    signs = [code_point(character) for character, name in sorted(scripts.items()) if name in _NO_SCRIPT]
    return (
        f"Some characters ({first_few([*sorted(names), *signs])}) are shown as {shown_as}, since the machine that drew "
        "this report has no font for them. Install one, such as a Noto font, and run evalkit report again."
    )


def code_point(character: str) -> str:
    """As in "U+10330"."""
    return f"U+{ord(character):04X}"


@cache
def _fonts() -> typst.Fonts:
    """Finding the machine's fonts takes longer than setting a figure, so it is done once."""
    # Typst takes whole folders. matplotlib's has a font with a box for every character, which would hide the machine's.
    folder = mkdtemp(prefix="evalkit-fonts-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name in ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "DejaVuSerif-Bold"):
        shutil.copy(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), folder)
    # Typst's own fonts stay out too: the one for mathematics has Devanagari letters, but does not join them.
    return typst.Fonts(font_paths=[folder], include_embedded_fonts=False)
