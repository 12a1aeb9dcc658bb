"""Finds columns that hold something else than annotation: placeholders, IDs, or text that was withheld."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.reading import Reading
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.tags import NO_FEATURES
from evalkit.support import shell
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.errors import InputError
from evalkit.support.wording import counted

_MARK = re.compile(r"[\W_]+|-1|[\W_]*(0+|n/?a|nan|none|null|unk|unknown|todo|tbd|x{2,})[\W_]*", re.IGNORECASE)
_REAL_LEMMA = re.compile(r"\w+[. ]expression")  # as PROIEL lemmatizes Greek quotations, dates and sums of money
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);")
_SPOILS = 0.2  # of the forms
_SUSPECT = 0.05
_FEWEST_FORMS, _FEWEST_WORDS = 5, 50


@dataclass(frozen=True)
class Finding:
    """Something suspect in one column of a corpus."""

    field: str
    kind: str
    word: int
    """The first word that shows it."""
    message: str
    spoils: bool
    """Whether a figure for this field would mean nothing."""


def findings(corpus: Corpus) -> list[Finding]:
    """All that is suspect in the columns of a corpus, as its files have them."""
    found = [*_forms_that_are_no_words(corpus), *_entities(corpus)]
    has_letters = corpus.forms.where(lambda form: form.isalpha() or any(map(str.isalpha, form)))
    for field in ("lemma", "upos", "xpos", "feats"):
        if field in corpus:
            found += list(_ids(corpus, field)) or list(_placeholders(corpus, field, has_letters))
    return found


def refuse_spoiled(reading: Reading, found: Collection[Finding], fields: Collection[str]) -> None:
    """Stop if the forms, or one of these fields, cannot be learned or scored."""
    for finding in found:
        if finding.spoils and finding.field in ("form", *fields):
            raise InputError(f"{reading.location(finding.word)}: {finding.message}")


def withheld_sentences(corpus: Corpus) -> Array:
    """For each sentence, whether all its forms are `_`, as in treebanks whose text has another licence."""
    return (np.bincount(corpus.sentence_of, corpus.forms.where("_".__ne__)) == 0) & (corpus.lengths > 1)


def _forms_that_are_no_words(corpus: Corpus) -> Iterator[Finding]:
    is_withheld = withheld_sentences(corpus)[corpus.sentence_of]
    if is_withheld.any():
        message = (
            f"{is_withheld.mean():.0%} of the words have the form _, so the text was withheld there. "
            "Restore it as the corpus's README says, or leave those files out."
        )
        yield Finding("form", "withheld text", int(is_withheld.argmax()), message, bool(is_withheld.mean() > _SPOILS))
    if len(corpus) >= _FEWEST_WORDS and _counts_up(corpus.forms.vocabulary, corpus.forms.codes):
        message = "the forms are numbers that count up, so they are probably IDs. Name the right column with --columns."
        yield Finding("form", "ID column", 0, message, spoils=True)


def _entities(corpus: Corpus) -> Iterator[Finding]:
    has_entity = corpus.forms.where(_ENTITY.search) | corpus.get("lemma").where(_ENTITY.search)
    if has_entity.any():
        word = int(has_entity.argmax())
        example = corpus.forms[word] if _ENTITY.search(corpus.forms[word]) else corpus["lemma"][word]
        message = (
            f"XML entities stand in the form or lemma of {counted(int(has_entity.sum()), 'word')}, as in "
            f"{example[:40]}. They are read as they are spelled. If they stand for characters, write those."
        )
        yield Finding("form", "XML entity", word, message, spoils=False)


def _ids(corpus: Corpus, field: str) -> Iterator[Finding]:
    words = np.flatnonzero(corpus[field].annotated)
    if len(words) < _FEWEST_WORDS:
        return
    codes = corpus[field].codes[words]
    distinct = len(corpus[field].vocabulary) - (len(words) < len(corpus))  # one of them is for what is missing
    if field == "lemma":  # a word list has as many lemmas as words, but then also as many forms
        is_too_varied = distinct > 0.9 * len(words) and distinct > 1.2 * _count_distinct(corpus.forms.codes[words])
    else:  # a small sample of a large tagset repeats few tags
        is_too_varied = distinct > (0.9 if len(words) < 1000 else 0.5) * len(words)
    changes = np.count_nonzero(np.diff(codes))
    is_one_per_sentence = field != "lemma" and distinct - 1 == changes >= 10 and 3 * distinct < len(words)
    if is_too_varied or is_one_per_sentence or _counts_up(corpus[field].vocabulary, codes):
        cause = (
            f"has {distinct:,} values for {len(words):,} words" if is_too_varied else "numbers the words or sentences"
        )
        remedy = "Leave that layer out with --tasks" if field in ("lemma", "feats") else "Choose the other --pos"
        message = (
            f"{field.upper()} {cause}, so it probably holds IDs. {remedy}, or name the right columns with --columns."
        )
        yield Finding(field, "ID column", int(words[0]), message, spoils=True)


def _count_distinct(codes: Array) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _counts_up(vocabulary: Sequence[str], codes: Array) -> bool:
    numbers = np.array([int(value) if value.isdecimal() and len(value) < 16 else -2 for value in vocabulary])
    return numbers.max() >= 0 and 2 * int(np.count_nonzero(np.diff(numbers[codes]) == 1)) > len(codes)


def _placeholders(corpus: Corpus, field: str, has_letters: Array) -> Iterator[Finding]:
    """One value that stands for many unrelated forms. Punctuation and numbers may well share a lemma."""
    column, forms = corpus[field], corpus.forms
    words = np.flatnonzero(column.annotated & has_letters)
    codes = column.codes[words]
    pairs = np.sort(codes.astype(np.int64) * len(forms.vocabulary) + forms.codes[words])
    value_of, form_of = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(forms.vocabulary))
    counts, n_forms = np.bincount(value_of), _count_distinct(form_of)
    offsets, tags = offsets_of(counts), [column.vocabulary[code] for code in np.flatnonzero(counts).tolist()]
    for code in np.flatnonzero(counts >= _FEWEST_FORMS).tolist():
        value, share = column.vocabulary[code], int(counts[code]) / n_forms
        its_forms = (forms.vocabulary[form] for form in form_of[offsets[code] : offsets[code + 1]].tolist())
        if (
            _is_mark_for_lemmas(value, its_forms, share)
            if field == "lemma"
            else _is_mark_for_tags(value, tags, share) or (share > _SUSPECT and _is_default_upos(corpus, field, value))
        ):
            message = (
                f"the {field} {value} stands for {counts[code]:,} unrelated forms ({share:.1%} of them), so it is "
                f'probably a mark for "not annotated". If so, give --missing {shell.quoted(value)}.'
            )
            yield Finding(field, "placeholder", int(words[np.argmax(codes == code)]), message, share > _SPOILS)


def _is_mark_for_lemmas(lemma: str, forms: Iterable[str], share: float) -> bool:
    if _REAL_LEMMA.fullmatch(lemma):
        return False
    if lemma == "--":  # TIGER's lemma of punctuation, which a few words have too
        return share > 0.01
    if share <= _SUSPECT and not _MARK.fullmatch(lemma):
        return False
    # The forms of a real lemma, even of *to be*, start with few different letters.
    return not lemma.isalpha() or len({form[0].lower() for form in forms}) > _FEWEST_FORMS


def _is_default_upos(corpus: Corpus, field: str, tag: str) -> bool:
    """Editors fill in X. As a real tag it is for foreign words, and the marks between those are PUNCT."""
    if (field, tag) != ("upos", "X"):
        return False
    has_tag, is_mark = corpus[field].where(tag.__eq__), corpus.forms.where(is_punctuation)
    return bool(is_mark.any() and 2 * has_tag[is_mark].mean() > has_tag.mean() and "PUNCT" in corpus[field].vocabulary)


def _is_mark_for_tags(tag: str, tags: Sequence[str], share: float) -> bool:
    """In a tagset of numbers or signs, 0 and - are tags like any other. So are NA and XX in some."""
    if share <= _SUSPECT or tag == NO_FEATURES or not _MARK.fullmatch(tag) or (tag.isalpha() and len(tag) == 2):
        return False
    return 2 * sum(any(map(str.isalpha, other)) for other in tags) >= len(tags)
