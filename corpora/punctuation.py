"""The kinds of punctuation, so that a mark which training lacks can be tagged like the nearest that it has."""

import re
import unicodedata
from collections import Counter
from enum import StrEnum

import numpy as np

from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.tags import NO_FEATURES, is_upos, joint_tag, pos_of
from evalkit.support import typography
from evalkit.support.arrays import Array


class Kind(StrEnum):
    """What a punctuation mark does."""

    FINAL = "final"
    COMMA = "comma"
    COLON = "colon"
    ELLIPSIS = "ellipsis"
    DASH = "dash"
    OPENING_BRACKET = "opening bracket"
    CLOSING_BRACKET = "closing bracket"
    OPENING_QUOTE = "opening quote"
    CLOSING_QUOTE = "closing quote"
    OTHER = "other"


QUOTES = (Kind.OPENING_QUOTE, Kind.CLOSING_QUOTE)
_INNER = (Kind.DASH, Kind.COMMA, Kind.COLON, Kind.OPENING_QUOTE, Kind.OPENING_BRACKET)
_NEAREST = {
    Kind.FINAL: (Kind.COLON, Kind.COMMA),
    Kind.COMMA: (Kind.COLON,),
    Kind.COLON: (Kind.COMMA,),
    Kind.ELLIPSIS: (),
    Kind.DASH: (Kind.OPENING_BRACKET, Kind.OPENING_QUOTE),
    Kind.OPENING_BRACKET: (Kind.OPENING_QUOTE,),
    Kind.CLOSING_BRACKET: (Kind.CLOSING_QUOTE,),
    Kind.OPENING_QUOTE: (Kind.OPENING_BRACKET,),
    Kind.CLOSING_QUOTE: (Kind.CLOSING_BRACKET,),
    Kind.OTHER: (),
}
"""The kinds to try where training lacks one, before those of `_INNER`."""
_LISTED = {
    **dict.fromkeys(".!?‼⁇⁈⁉‽。．｡！？؟۔।॥։።፧။។", Kind.FINAL),
    **dict.fromkeys(",،，、､፣၊", Kind.COMMA),
    **dict.fromkeys(":;：；؛·፤፥", Kind.COLON),
    **dict.fromkeys("…‥", Kind.ELLIPSIS),
    **dict.fromkeys("¿¡<", Kind.OPENING_BRACKET),
    ">": Kind.CLOSING_BRACKET,
    **dict.fromkeys(typography.QUOTATION_MARKS + typography.APOSTROPHES, Kind.OPENING_QUOTE),
    **dict.fromkeys("”’»›〞」』", Kind.CLOSING_QUOTE),
}
_BY_CATEGORY = {"Pd": Kind.DASH, "Ps": Kind.OPENING_BRACKET, "Pe": Kind.CLOSING_BRACKET}
_SPELLED_OUT = {"-LRB-": Kind.OPENING_BRACKET, "-RRB-": Kind.CLOSING_BRACKET, "''": Kind.CLOSING_QUOTE}
_WORD_SIGNS = "%‰‱٪％&＆§#＃@＠"  # punctuation to Unicode, but they are read out as words
_EMOTICON = re.compile(r"[:;]['-]?[()\[\]/\\*]+|\(-?[:;]")
_MIN_SHARE = 0.001  # of the words; fewer marks are strays in a corpus without punctuation
_NO_TAG = "_"


def kind_of(form: str) -> Kind | None:
    """None if the form is no punctuation. Several marks in a row are of the first one's kind."""
    if form in _SPELLED_OUT:
        return _SPELLED_OUT[form]
    if not form or not all(map(_is_mark, form)) or _EMOTICON.fullmatch(form):
        return None
    if form.startswith(".."):
        return Kind.ELLIPSIS
    return _LISTED.get(form[0]) or _BY_CATEGORY.get(unicodedata.category(form[0]), Kind.OTHER)


def stand_ins(corpus: Corpus) -> dict[str, str]:
    """For each kind, the corpus's commonest mark of that kind or of the nearest. A kind has none if the corpus has no
    punctuation, or only final marks: a full stop inside a sentence would disturb its neighbours."""
    forms, marks = corpus.forms, _marks(corpus)
    commonest: dict[Kind, str] = {}
    for code in sorted(marks, key=lambda code: -forms.counts[code]):
        form = forms.vocabulary[code]
        if form not in typography.APOSTROPHES and form not in ("<", ">"):  # these are as often words or symbols
            commonest.setdefault(marks[code], form)
    commonest |= _usual_quotes(corpus, marks)
    for kind, other in (QUOTES, QUOTES[::-1]):
        if other in commonest:
            commonest.setdefault(kind, commonest[other])
    nearest = {kind: [one for one in (kind, *_NEAREST[kind], *_INNER) if one in commonest] for kind in Kind}
    return {kind: commonest[found[0]] for kind, found in nearest.items() if found}


def closes_quotation(text: Corpus, quotes: Array) -> Array:
    """For the quotation marks at these indices, whether each closes. Their shapes do not tell:
    German closes with the mark that English opens with. So they take turns, where a sentence has them in pairs."""
    sentences = text.sentence_of[quotes]
    rank = np.arange(len(quotes)) - np.searchsorted(sentences, sentences)
    is_paired = np.bincount(sentences)[sentences] % 2 == 0
    looks_closing = np.array([kind_of(text.forms[word]) == Kind.CLOSING_QUOTE for word in quotes.tolist()], bool)
    is_first, is_last = quotes == text.offsets[sentences], quotes + 1 == text.offsets[sentences + 1]
    return np.where(is_paired, rank % 2 == 1, (looks_closing | is_last) & ~is_first)


def usual_answers(corpus: Corpus) -> dict[str, str]:
    """By layer, what the corpus gives its punctuation. There is no lemma if each mark is its own. Without any
    punctuation, the tag is PUNCT among universal tags, and `_` among others."""
    is_mark = np.isin(corpus.forms.codes, list(_marks(corpus)))
    answers: dict[str, str] = {}
    for layer in ("pos", "joint", "lemma"):
        if layer not in corpus:
            continue
        words = np.flatnonzero(is_mark & corpus[layer].annotated)
        values = corpus[layer].take(words)
        if layer == "lemma":
            values = values.take(np.flatnonzero(~values.equals(corpus.forms.take(words))))
            if 2 * values.counts.max(initial=0) > len(words):
                answers[layer] = values.vocabulary[values.counts.argmax()]
        elif len(words):
            answers[layer] = values.vocabulary[values.counts.argmax()]
        else:
            tag = "PUNCT" if is_upos({pos_of(tag) for tag in corpus[layer].vocabulary} - {MISSING}) else _NO_TAG
            answers[layer] = joint_tag(tag, NO_FEATURES) if layer == "joint" else tag
    return answers


def _is_mark(character: str) -> bool:
    return character in _LISTED or (unicodedata.category(character)[0] == "P" and character not in _WORD_SIGNS)


def _marks(corpus: Corpus) -> dict[int, Kind]:
    """The kind of each form that is punctuation, by its code."""
    forms = enumerate(corpus.forms.vocabulary)
    marks = {code: kind for code, form in forms if not form[:1].isalnum() and (kind := kind_of(form))}
    return marks if corpus.forms.counts[list(marks)].sum() >= _MIN_SHARE * len(corpus) else {}


def _usual_quotes(corpus: Corpus, marks: dict[int, Kind]) -> dict[Kind, str]:
    """The commonest pair of quotation marks, from the sentences that have just two."""
    forms = corpus.forms
    codes = [code for code in marks if marks[code] in QUOTES and forms.vocabulary[code] not in typography.APOSTROPHES]
    quotes = np.flatnonzero(np.isin(forms.codes, codes))
    sentences = corpus.sentence_of[quotes]
    in_pairs = forms.take(quotes[np.bincount(sentences)[sentences] == 2]).strings()
    pairs = Counter(zip(in_pairs[::2], in_pairs[1::2], strict=True))
    return dict(zip(QUOTES, pairs.most_common(1)[0][0], strict=True)) if pairs else {}
