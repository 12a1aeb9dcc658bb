"""What TEI's elements mean for the text, and where its schema (tei_all, P5) allows a word."""

from collections.abc import Sequence
from dataclasses import dataclass, field

NAMESPACE = "http://www.tei-c.org/ns/1.0"
FOREIGN = "#foreign"
"""The name that stands for every element of another namespace, such as MathML's."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


WORDS = _names("w pc")
ALTERNATIVES = _names("choice app rdgGrp")
"""Only one of their children is the text."""
LETTERS = _names("g c m ex am")
"""They hold a part of a word and cannot hold a `w`, so a word takes them in whole."""
ASIDES = _names("note stage figure rt")
"""Their text has sentences of its own, and the sentence around them goes on."""
NOT_THE_TEXT = _names("""
    teiHeader facsimile sourceDoc standOff fsdDecl del surplus fw metamark gap desc figDesc index wit witDetail
    interp interpGrp span spanGrp fs certainty precision respons incident kinesic vocal
""")
"""The header, what is struck out, running heads, and what describes the text. The text closes up around them."""
NOT_LANGUAGE = _names("formula code eg egXML binaryObject notatedMusic") | {FOREIGN}
"""They are not read either, but no word runs across them."""
BREAKS = _names("lb pb cb gb milestone")
SPACES = _names("l space")
"""They part words as a space does. A sentence runs on from one verse to the next."""
WORD_BORDERS = _names("q said quote cit bibl ref")
"""They often touch the word before them, as the number of a footnote does."""

_PARAGRAPHS = _names("""
    p ab head item cell u label speaker trailer byline dateline opener closer salute signed addrLine titlePart
    docAuthor docDate docEdition docImprint imprimatur castItem headItem headLabel caption entryFree def post
""")
BLOCKS = _PARAGRAPHS | _names("""
    TEI TEI.2 text front body back group floatingText div div0 div1 div2 div3 div4 div5 div6 div7 lg sp list listBibl
    table row argument epigraph postscript titlePage castList entry sense
""")
"""A sentence ends where one of them starts or ends."""

TAKE_WORDS = _PARAGRAPHS | _names("""
    abbr actor add addName affiliation author bibl biblScope bloc camera catchwords citedRange cl colloc colophon corr
    country damage date del dictScrap distinct distributor district edition editor email emph etym expan explicit
    extent finalRubric foreign forename form genName geogFeat geogName gloss heraldry hi incipit l lang lbl lem
    material measure mentioned mod name nameLink note num objectName objectType offset orgName orig origDate origPlace
    orth persName phr placeName pubPlace publisher q quote rdg re ref reg region restore retrace rhyme role roleDesc
    roleName rs rubric s said secFol secl seg settlement sic signatures soCalled sound stage stamp street supplied
    surname tech term time title unclear unit usg view watermark writing xr eventName rb rt
""")  # fmt: skip
"""The elements of a text that may have `w` and `pc` as children."""
ALLOWED_IN_PC = _names("""
    abbr add am c choice corr damage del ex expan g handShift mod orig redo reg restore retrace secl sic subst supplied
    surplus unclear undo
""")
ALLOWED_IN_W = (
    ALLOWED_IN_PC
    | BREAKS
    | _names("addSpan anchor app caesura damageSpan delSpan fw gap hi index m metamark pause rhyme seg shift space")
)

_AS_IN_THE_SOURCE = _names("orig sic abbr am")


@dataclass(slots=True, eq=False)
class Element:
    """An element, and where it stands. Offsets count the bytes of the document in UTF-8."""

    name: str
    prefix: str
    """With its colon, if it has one."""
    attributes: dict[str, str]
    parent: "Element | None"
    line: int
    start: int
    end: int | None = None
    """The offset after its end tag, once the parser has come so far."""
    is_rejected: bool = False
    """Whether it is an alternative to the reading that is taken."""
    readings: "list[Element]" = field(default_factory=list)
    """The children, if it is one of the `ALTERNATIVES`."""

    def is_in(self, *names: str) -> bool:
        """Whether its parent has one of these names."""
        return self.parent is not None and self.parent.name in names

    @property
    def is_skipped(self) -> bool:
        """Whether nothing in it belongs to the text."""
        if self.name == "del" and self.is_in("restore"):
            return False
        if self.name == "am" and self.parent and (self.is_in("expan") or self.parent.is_in("expan")):
            return True  # the expansion replaces this mark of abbreviation
        return self.is_rejected or self.name in NOT_THE_TEXT or self.name in NOT_LANGUAGE


def reject_all_but_one(children: Sequence[Element]) -> None:
    """Take an apparatus's `lem`, or the regularised, corrected or expanded reading, or else the first."""
    readings = [child for child in children if child.name not in ASIDES and child.name not in NOT_THE_TEXT]
    taken = min(readings, key=lambda one: (not _has_lem(one), one.name in _AS_IN_THE_SOURCE), default=None)
    for reading in readings:
        reading.is_rejected = reading is not taken


def _has_lem(reading: Element) -> bool:
    return reading.name == "lem" or any(child.name == "lem" for child in reading.readings)
