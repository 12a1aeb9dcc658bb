"""Puts punctuation that a model knows in place of marks that its training data lacks."""

from collections.abc import Container, Mapping
from itertools import filterfalse

import numpy as np

from evalkit.corpora import punctuation
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.normalization.look_alikes import KnownForms
from evalkit.support.arrays import Array


def with_known_marks(text: Corpus, training: KnownForms, stand_ins: Mapping[str, str]) -> tuple[Corpus, Array | None]:
    """The text with a stand-in for each new mark, and a mask of the marks that have none, if there are any."""
    forms = text.forms
    new = training.new(filterfalse(str.isalnum, forms.vocabulary))
    kinds = {form: kind for form in new if (kind := punctuation.kind_of(form))}
    if not kinds:
        return text, None

    def stand_in(form: str) -> str:
        """A row of marks, such as `?!?` or `*****`, is most like its first."""
        is_like_first = form[0] in training.known and kinds[form] in (punctuation.Kind.FINAL, punctuation.Kind.OTHER)
        return form[0] if is_like_first else stand_ins[kinds[form]]

    def of_kinds(wanted: Container[str]) -> Array:
        found = {form for form, kind in kinds.items() if kind in wanted}
        return forms.where(found.__contains__) if found else np.zeros(len(forms), bool)

    hidden = of_kinds(set(kinds.values()) - stand_ins.keys())
    seen = forms.map_where(of_kinds(stand_ins), stand_in)
    opening, closing = (stand_ins.get(kind, "") for kind in punctuation.QUOTES)
    if opening and closing and opening != closing and len(quotes := np.flatnonzero(of_kinds(punctuation.QUOTES))):
        closes = punctuation.closes_quotation(text, quotes)
        seen = seen.put(quotes, Column.coded(closes.astype(int), [opening, closing]))
    return text.with_columns(form=seen), hidden if hidden.any() else None
