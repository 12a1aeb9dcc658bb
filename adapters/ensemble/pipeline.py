"""Training by category: one independent tagger for each feature category, merged afterwards."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from evalkit.adapters.composite import Composite, Ensemble, with_each_member, with_members
from evalkit.adapters.networks import NeuralSystem
from evalkit.adapters.self_training import SelfTrained
from evalkit.contract import Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.both_columns import without_xpos
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import POS, categories_in, merge_categories, split_by_category


def as_trained(system: Adapter, task: Task, corpus: Corpus) -> Adapter:
    """The system that a plan trains for a task. This is the one place that decides who needs a `Pipeline`."""
    if not task.by_category:
        return system
    if isinstance(system, Ensemble):
        return with_each_member(system, lambda member: as_trained(member, task, corpus) if member.can(task) else member)
    if isinstance(system, SelfTrained):
        return replace(system, of=as_trained(system.of, task, corpus))
    wants_networks = isinstance(system, NeuralSystem) and (system.network_per_category or not system.components)
    if system.capabilities.predicts_categories and not wants_networks:
        return system
    return Pipeline(system, len(categories_in(without_xpos(corpus["joint"]).vocabulary)))


@dataclass(frozen=True)
class PipelineModel(Model):
    """Tags each category with its own model, and merges the answers into joint tags."""

    taggers: dict[str, str]
    """A model's key for each category."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        return merge_categories({name: trainer.predict(key, Task.POS, text) for name, key in self.taggers.items()})

    def parts(self) -> Sequence[str]:
        return list(self.taggers.values())


@dataclass(frozen=True)
class Pipeline(Composite):
    """Trains its tagger once for the POS and once for each feature category."""

    name = "pipeline"
    capabilities = Capabilities(predicts_categories=True)

    tagger: Adapter
    n_categories: int = field(default=0, compare=False, metadata={"is_option": False, "in_key": False})
    """For the estimate of its time."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return PipelineModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        joint = without_xpos(corpus["joint"])
        columns = split_by_category(joint, categories_in(joint.vocabulary))
        columns[POS] = corpus["pos"]  # so that this is the `pos` task's model
        texts = {category: corpus.only().with_columns(pos=column) for category, column in columns.items()}
        return PipelineModel({category: trainer.fit(self.tagger, Task.POS, text) for category, text in texts.items()})

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return ("pos", "joint")

    def members(self) -> Sequence[Adapter]:
        return (self.tagger,)

    def effort(self, task: Task, words: int) -> float:
        return self.n_categories * sum(one.effort(Task.POS, words) for one in with_members(self.tagger))
