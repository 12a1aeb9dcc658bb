"""Puts punctuation that a model knows in place of marks that its training data lacks."""

from collections.abc import Mapping

import numpy as np

from evalkit.corpora import punctuation
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.normalization.look_alikes import KnownForms
from evalkit.support.arrays import Array


def with_known_marks(text: Corpus, training: KnownForms, stand_ins: Mapping[str, str]) -> tuple[Corpus, Array | None]:
    """The text with a stand-in for each new mark, and a mask of the marks that have none, if there are any."""
    forms = text.forms
    new = training.new([form for form in forms.vocabulary if not form.isalnum()])
    kinds = {form: kind for form in new if (kind := punctuation.kind_of(form))}
    if not kinds:
        return text, None

    def stand_in(form: str) -> str:
        """A row of marks, such as `?!?` or `*****`, is most like its first."""
        is_like_first = form[0] in training.known and kinds[form] in (punctuation.Kind.FINAL, punctuation.Kind.OTHER)
        return form[0] if is_like_first else stand_ins[kinds[form]]

    hidden = forms.where(lambda form: form in kinds and kinds[form] not in stand_ins)
    seen = forms.map_where(forms.where(kinds.__contains__) & ~hidden, stand_in)
    opening, closing = (stand_ins.get(kind, "") for kind in punctuation.QUOTES)
    if opening and closing and opening != closing:
        quotes = np.flatnonzero(forms.where(lambda form: kinds.get(form) in punctuation.QUOTES))
        closes = punctuation.closes_quotation(text, quotes)
        seen = seen.put(quotes, Column.coded(closes.astype(int), [opening, closing]))
    return text.with_columns(form=seen), hidden if hidden.any() else None
