"""The baseline: each form's most frequent tag or lemma."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from evalkit.contract import TASKS, Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.casing import CapitalGuesser
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.counting import Distributions

_LONGEST_SUFFIX = 6


@dataclass(frozen=True)
class LookupModel(Model):
    """A table from each known form to its answer, with a backoff for unknown forms."""

    answers: dict[str, str]
    unknown: str | None
    """The tag of an unknown form. Without one, the form is its own lemma."""
    by_suffix: dict[str, str] = field(metadata={"stored_as": "guesses"})
    """The tag for each of `_suffixes`. It is empty without the option `guess`."""
    capitals: CapitalGuesser | None = None
    """For lemmas: whether an unknown form keeps its capital at a sentence's start."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        forms = self.capitals.without_first_capitals(text, self.answers) if self.capitals else text.forms
        return forms.map(lambda form: self.answers.get(form) or self._guess(form) or self.unknown or form)

    def _guess(self, form: str) -> str | None:
        if not self.by_suffix:
            return None
        tags = (self.by_suffix[suffix] for suffix in _suffixes(form) if suffix in self.by_suffix)
        return self.answers.get(form.lower()) or next(tags, None)


@dataclass(frozen=True)
class Lookup(Adapter):
    """Each form's most frequent tag or lemma."""

    name = "lookup"
    capabilities = Capabilities(strength=-1)
    tasks = TASKS
    pace = 0.2

    guess: bool = False
    """Tag an unknown form like its lower case, or else like the forms with its longest known suffix."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return LookupModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        corpus = corpus.without_gaps(task.layer)
        forms, gold = corpus.forms, corpus[task.layer]
        best = Distributions.of(forms.codes, gold.codes).most_frequent(np.arange(len(forms.vocabulary)), 0)
        answers = {form: gold.vocabulary[code] for form, code in zip(forms.vocabulary, best.tolist(), strict=True)}
        if task == Task.LEMMA:
            return LookupModel(answers, None, {}, CapitalGuesser.for_lemmas(corpus, list(answers.values())))
        # Unknown forms are like rare ones, so count forms and not words.
        votes = Counter((suffix, tag) for form, tag in answers.items() if self.guess for suffix in _suffixes(form))
        by_suffix = {suffix: tag for (suffix, tag), count in reversed(votes.most_common()) if count > 1}
        return LookupModel(answers, gold.vocabulary[np.bincount(best).argmax()], by_suffix)


def _suffixes(form: str) -> list[str]:
    """The form's suffixes, longest first, marked with how it begins."""
    kind = "X" if form[0].isupper() else "9" if form[0].isdigit() else "x"
    return [kind + form[start:] for start in range(max(len(form) - _LONGEST_SUFFIX, 1), len(form) + 1)]
