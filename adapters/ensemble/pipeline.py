"""The `pipeline` task: one independent tagger for each category, merged afterwards."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalkit.contract import Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import POS, categories_in, merge_categories, split_by_category


@dataclass(frozen=True)
class PipelineModel(Model):
    taggers: dict[str, str]
    """A model's key for each category."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        return merge_categories({name: trainer.predict(key, "pos", text) for name, key in self.taggers.items()})

    def parts(self) -> Sequence[str]:
        return list(self.taggers.values())


@dataclass(frozen=True)
class Pipeline(Adapter):
    name = "pipeline"

    tagger: Adapter

    @classmethod
    def model_type(cls) -> type[Model]:
        return PipelineModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        columns = split_by_category(corpus["joint"], categories_in(corpus["joint"].vocabulary))
        columns[POS] = corpus["pos"]  # so that this is the `pos` task's model
        return PipelineModel({
            category: trainer.fit(self.tagger, "pos", corpus.only().with_columns(pos=column))
            for category, column in columns.items()
        })  # fmt: skip

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return ("pos", "joint")

    def answers_by_category(self) -> bool:
        return True

    def members(self) -> Sequence[Adapter]:
        return (self.tagger,)
