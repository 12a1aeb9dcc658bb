"""The baseline: each form's most frequent tag or lemma."""

from dataclasses import dataclass

import numpy as np

from evalkit.adapters.counting import Distributions
from evalkit.contract import LAYER, TASKS, Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus


@dataclass(frozen=True)
class LookupModel(Model):
    answers: dict[str, str]
    unknown: str | None
    """The tag of an unknown form. Without one, the form is its own lemma."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        return text.forms.map(lambda form: self.answers.get(form) or self.unknown or form)


@dataclass(frozen=True)
class Lookup(Adapter):
    """Each form's most frequent tag or lemma."""

    name = "lookup"
    tasks = TASKS
    pace = 0.2

    @classmethod
    def model_type(cls) -> type[Model]:
        return LookupModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        corpus = corpus.without_gaps(LAYER[task])
        forms, gold = corpus.forms, corpus[LAYER[task]]
        best = Distributions.of(forms.codes, gold.codes).most_frequent(np.arange(len(forms.vocabulary)), 0)
        answers = {form: gold.vocabulary[code] for form, code in zip(forms.vocabulary, best.tolist(), strict=True)}
        # Unknown forms are like rare ones, so count forms and not words.
        return LookupModel(answers, None if task == "lemma" else gold.vocabulary[np.bincount(best).argmax()])
