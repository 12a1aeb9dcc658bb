"""The short way to write a system: two methods over lists of strings."""

import json
import random
from abc import abstractmethod
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, get_type_hints

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from evalkit.adapters.lat.labels import Labels
from evalkit.contract import TASKS, Adapter, Model, Tagger, Task, Trainer, bound_to
from evalkit.corpora.corpus import Column, Corpus


@dataclass(frozen=True)
class SimpleTagger(Tagger):
    """Set `name`, add options as dataclass fields, and write `train` and `tag`.

    A tagger lemmatizes through `lat`. With `tasks = ("lemma",)` it gets the lemmas themselves as its tags.
    """

    tasks: ClassVar[tuple[str, ...]] = TASKS

    @abstractmethod
    def train(self, sentences: list[list[str]], tags: list[list[str]]) -> Any:
        """Return what is learned, as values that JSON can hold."""

    @abstractmethod
    def tag(self, learned: Any, words: list[str]) -> list[str]:
        """One tag for each word of a sentence."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return bound_to(cls, SimpleModel)

    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        random.seed(seed)
        np.random.seed(seed)
        learned = self.train(text.sentences(), text.with_columns(tags=tags).sentences("tags"))
        options = {field.name: to_jsonable_python(getattr(self, field.name), fallback=str) for field in fields(self)}
        return bound_to(type(self), SimpleModel)(options, json.dumps(learned))

    def for_task(self, task: Task) -> Adapter:
        return Labels(self, "trees") if task == Task.LEMMA and self.can(Task.POS) else self


@dataclass(frozen=True)
class SimpleModel(Model):
    """A `SimpleTagger`'s options, and what its `train` returned, as JSON."""

    adapter: ClassVar[type[SimpleTagger]]

    options: dict[str, Any]
    learned: str

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        tagger = self._tagger()
        learned = json.loads(self.learned)
        tags = []
        for words in text.sentences():
            size = len(words)  # first, since a user's tagger may change the list
            predicted = list(tagger.tag(learned, words))
            if len(predicted) != size:
                raise ValueError(f"gave {len(predicted)} tags for a sentence of {size} words")
            tags += predicted
        return Column.of(tags)

    def _tagger(self) -> SimpleTagger:
        """JSON has no tuples or paths, so each option gets its declared type back."""
        types, options = get_type_hints(self.adapter), {}
        for field in fields(self.adapter):
            is_default = field.default is not MISSING and self.options.get(field.name) == to_jsonable_python(
                field.default, fallback=str
            )
            if field.name in self.options and not is_default:
                options[field.name] = TypeAdapter(types[field.name]).validate_python(self.options[field.name])
        return self.adapter(**options)
