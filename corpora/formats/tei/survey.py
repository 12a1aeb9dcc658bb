"""A first pass over a document, for what holds of it as a whole."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.formats.sentence_ends import is_final_punctuation
from evalkit.corpora.formats.tei.attributes import TAGS_IN_MSD, is_annotated
from evalkit.corpora.formats.tei.encoding import as_utf8
from evalkit.corpora.formats.tei.languages import Language, Languages
from evalkit.corpora.formats.tei.parsing import Parser
from evalkit.corpora.formats.tei.passage import BORDER, Mark
from evalkit.corpora.formats.tei.tokens import MarkedWord, TeiToken
from evalkit.corpora.formats.tei.walking import Walker
from evalkit.corpora.tags import is_upos


@dataclass
class Survey:
    """What must be known before the first word is read or written."""

    pos_field: str | None = None
    """`upos` or `xpos`: what the `pos` attributes hold, if the document tells."""
    has_annotation: bool = False
    has_spacing: bool = True
    """False if no two words have white space between them, so that its absence says nothing."""
    marks_punctuation: bool = False
    """Whether most final punctuation is in `pc`. The rest then ends no sentence, like the dot after a numeral."""
    marked_words: int = 0
    """In `w`."""
    unmarked_words: int = 0
    """Outside `w` and `pc`, counted at the spaces."""
    is_tokenized: bool = False
    """Whether most of the text's characters, notes aside, are in `w` and `pc`."""
    skipped_words: int = 0
    """The `w` and `pc` that are empty, or no part of the text."""
    unmarkable_words: int = 0
    """In elements that cannot hold a `w`."""
    includes: int = 0
    other_languages: frozenset[Language] = frozenset()
    """Those of notes, prefaces and translations, whose text is not tokenized."""
    words_in_other_languages: int = 0


def survey_of(path: Path, *, in_all_languages: bool) -> Survey:
    """Broken XML is refused here, before any output is begun."""
    languages = Languages()
    survey = _survey(path, languages)
    others = frozenset() if in_all_languages else languages.others()
    if not others or survey.is_tokenized:  # then no text in those languages would be tokenized anyway
        return survey
    return _survey(path, Languages(others))


def _survey(path: Path, languages: Languages) -> Survey:
    survey, tags, walker = Survey(), _Tags(), Walker(Parser(as_utf8(path), path), languages)
    marked = unmarked = aside_depth = n_spaced = 0  # the first two count characters
    marked_stops = unmarked_stops = 0
    is_after_word = False
    for passage in walker.passages():
        text, position = passage.text, 0
        for end, mark in [*passage.marks, (len(text), None)]:
            gap, position = text[position:end].replace(BORDER, ""), end
            unmarked_stops += bool(gap.strip() and is_final_punctuation(gap.strip()))
            if gap.strip() and (words := [word for word in gap.split() if any(map(str.isalnum, word))]):
                survey.unmarked_words += len(words)
                unmarked += 0 if aside_depth else sum(map(len, words))
            if not isinstance(mark, MarkedWord):
                aside_depth += (mark is Mark.ASIDE_START) - (mark is Mark.ASIDE_END)
            elif token := mark.token():
                tags.add(token)
                survey.marked_words += mark.parts[0].name == "w"
                marked_stops += not token.form.isalnum() and is_final_punctuation(token.form)
                marked += 0 if aside_depth else len(token.form)
                n_spaced += is_after_word and (" " in gap or "\n" in gap)
            else:
                survey.skipped_words += 1
            is_after_word = isinstance(mark, MarkedWord)
    survey.is_tokenized = survey.marked_words > 0 and marked >= unmarked
    survey.has_spacing = n_spaced > 0 or not survey.is_tokenized
    survey.pos_field, survey.has_annotation = tags.pos_field(), tags.has_annotation
    survey.skipped_words += walker.skipped_words
    survey.unmarkable_words, survey.includes = walker.unmarkable_words, walker.includes
    survey.marks_punctuation = marked_stops > unmarked_stops
    survey.other_languages, survey.words_in_other_languages = languages.left_alone, languages.words_left_alone
    return survey


class _Tags:
    def __init__(self) -> None:
        self.pos: Counter[str] = Counter()
        self.in_msd: set[str] = set()
        self.has_annotation = False

    def add(self, token: TeiToken) -> None:
        for word in token.words:
            for element in word.elements:
                if is_annotated(attributes := element.attributes):
                    self.has_annotation = True
                    self.pos[attributes.get("pos", "")] += 1
                    if "PosTag=" in (msd := attributes.get("msd", "")):
                        self.in_msd |= {field for field, name in TAGS_IN_MSD.items() if name in msd}

    def pos_field(self) -> str | None:
        """If `msd` has one kind of tag, `pos` has the other. Else its values decide."""
        if len(self.in_msd) == 1:
            return "xpos" if "upos" in self.in_msd else "upos"
        if not any(pos.strip(" _") for pos in self.pos):
            return None
        return "upos" if is_upos(self.pos.elements()) else "xpos"
