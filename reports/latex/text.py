"""Any text in LaTeX, without packages. What pdflatex has no letters for becomes a picture of the text."""

import unicodedata
from functools import cache
from typing import NamedTuple

import regex

from evalkit.reports.typesetting import code_point, no_font_for, typeset, without_font
from evalkit.support.digests import digest

# Each of these works in the font encodings OT1 and T1 alike.
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # no optional arguments, no ligatures
    "$": r"{\char36}", '"': r"\texttt{\char34}", "\\": r"$\backslash$", "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$", "|": "$|$", "→": r"$\rightarrow$", "↓": r"$\downarrow$",
    "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "·": r"$\cdot$", "⟦": r"$[\![$",
    "⟧": r"$]\!]$", "–": "{--}", "—": "{---}", "…": r"\dots{}", "“": "{``}", "”": "{''}", "‘": "{`}", "’": "{'}",
    "ß": r"{\ss}", "æ": r"{\ae}", "Æ": r"{\AE}", "œ": r"{\oe}", "Œ": r"{\OE}", "ø": r"{\o}", "Ø": r"{\O}",
    "ł": r"{\l}", "Ł": r"{\L}", "ı": r"{\i}", "\xa0": "~",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d", "\u0327": "c",
}  # fmt: skip
# In em, no less than in Computer Modern. Other small letters have 0.58, and other capitals 0.79.
_WIDTHS = {
    sign: width
    for signs, width in {
        "il.,:;'`[]‘’ı": 0.28, " \xa0fj!|-": 0.34, "Irst()·": 0.4, "acegz0123456789/*$_~^–“”?": 0.5,
        "w<>=+&@−±×≥≤æœ": 0.78, "m%#": 0.84, "MW→—ÆŒ": 1.03, "…": 1.34,
    }.items()
    for sign in signs
}  # fmt: skip
_BOLD = 1.2  # times as wide
_CODE_POINT_WIDTH = 5.5
_WIDEST_IN_PARAGRAPH = 12  # em without a place to break
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")

_DEFINITION = r"""% Under pdflatex, \corpustext{PAGE}{TEXT} shows the text's picture. Other engines set the text itself.
\edef\corpustextfile{\if\relax\CurrentFilePath\relax\else\CurrentFilePath/\fi PATH}%
\providecommand\corpustext[2]{\ifdefined\pdfximage\IfFileExists{\corpustextfile}%
  {\mbox{\smash{\pdfximage height 1.4em depth 0.8em page #1 {\corpustextfile}\pdfrefximage\pdflastximage}}}%
  {\PackageWarning{evalkit}{\corpustextfile\space is missing}?}\else#2\fi}%"""


class _Picture(NamedTuple):
    text: str
    is_bold: bool
    is_right_to_left: bool
    width: float


class Typesetter:
    """Turns text into LaTeX, and collects the pictures that this needs as the pages of one PDF."""

    def __init__(self, all_text: str) -> None:
        self._without_font = without_font(all_text)
        self._pages: dict[_Picture, int] = {}
        # With the hash in its name, the file of another run cannot show other words in these tables.
        self.file = f"text-{digest([all_text, sorted(self._without_font)])[:8]}.pdf"

    def line(self, text: str, is_bold: bool = False) -> str:
        """Text that is never broken, and no wider than `width` says."""
        latex = escaped(text)
        if not all(map(_as_latex, text)):
            shown = "".join(f"⟨{code_point(sign)}⟩" if sign in self._without_font else sign for sign in text)
            picture = _Picture(shown, is_bold, bool(_RIGHT_TO_LEFT.search(shown)), self.width(text, is_bold))
            latex = rf"\corpustext{{{self._pages.setdefault(picture, len(self._pages) + 1)}}}{{{latex}}}"
        return rf"\textbf{{{latex}}}" if is_bold and text else latex

    def paragraph(self, text: str) -> str:
        """Text that LaTeX may break at spaces, and inside very long words."""
        words = (self.wrapped(word, _WIDEST_IN_PARAGRAPH) for word in text.split(" "))
        return " ".join(r"\allowbreak{}".join(map(self.line, pieces)) for pieces in words)

    def width(self, text: str, is_bold: bool = False) -> float:
        """An upper bound, in em."""
        widths = (_CODE_POINT_WIDTH if sign in self._without_font else _width(sign) for sign in text)
        return sum(widths) * (_BOLD if is_bold else 1)

    def wrapped(self, text: str, most: float, is_bold: bool = False) -> list[str]:
        """Lines of at most so many em. A word is broken only if it is wider than a line."""
        if self.width(text, is_bold) <= most:
            return [text]
        lines = [""]
        for word in words_of(text):
            for piece in [word] if self.width(word.rstrip(), is_bold) <= most else word:
                if lines[-1] and self.width((lines[-1] + piece).rstrip(), is_bold) > most:
                    lines.append("")
                lines[-1] += piece
        return [line.strip() for line in lines]

    def with_definition(self, latex: str, folder: str = "") -> str:
        """The LaTeX after the macro for its pictures, if it has any. `folder` leads from its own file to theirs."""
        if r"\corpustext" not in latex:
            return latex
        return f"{_DEFINITION.replace('PATH', folder + self.file)}\n{latex}"

    def remark_on_fonts(self, text: str, shown_as: str = "code points") -> str:
        """A paragraph on the characters of this text that no font has, or nothing."""
        missing = self._without_font.intersection(text)
        return self.paragraph(no_font_for(missing, shown_as)) if missing else ""

    def pictures(self) -> bytes | None:
        """The PDF that belongs under the name `file`, if any text has needed it."""
        return typeset("text.typ", [picture._asdict() for picture in self._pages]) if self._pages else None


def escaped(text: str) -> str:
    """Text in which nothing is markup. Characters that LaTeX has no command for stay as they are."""
    pieces = regex.split(r"(?<=([-,']))(?=\1)", text)[::2]  # two of these would become a dash or a quote
    return "{}".join("".join(_as_latex(sign) or sign for sign in piece) for piece in pieces)


def words_of(text: str) -> list[str]:
    """The pieces between which a line may break: after spaces, and inside paths and lists of features."""
    return list(regex.findall(r"[^ /|]*[ /|]+|[^ /|]+", text))


@cache
def _as_latex(sign: str) -> str | None:
    if sign in _SIGNS:
        return _SIGNS[sign]
    if sign.isascii():
        return sign
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if not (letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS):
        return None
    accent = _ACCENTS[marks[0]]
    if letter in "ij" and accent not in "dc":  # an accent above takes the dot's place
        letter = f"\\{letter}"
    return f"{{\\{accent}{{{letter}}}}}"


@cache
def _width(sign: str) -> float:
    if unicodedata.category(sign) == "Mn":
        return 0
    letter = unicodedata.normalize("NFD", sign)[0]
    if letter in _WIDTHS:
        return _WIDTHS[letter] if letter == sign else max(_WIDTHS[letter], 0.51)  # an accent is wider than an i
    if letter >= "\u0800":  # past the narrow alphabets, such as Greek, Cyrillic and Arabic
        return 1
    return 0.79 if letter.isupper() else 0.58
