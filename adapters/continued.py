"""A saved network that goes on learning from new data, without its corpus."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from evalkit.adapters.networks import LemmaTag
from evalkit.contract import TASKS, Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus

CHANGEABLE = ("epochs", "learning_rate", "dropout", "word_dropout", "time_limit", "device", "threads")
"""The options that do not shape the network."""
_LEAST_EPOCHS, _MOST_EPOCHS = 3, 10
_LEAST_RATE = 0.25  # of the first training's
_TRUST_IN_PARTNERS = 0.5  # they do not see the new data


@dataclass(frozen=True)
class Continued(Adapter):
    """Trains a network further. The result is an ordinary model of `lemmatag`."""

    name = LemmaTag.name
    tasks = TASKS
    capabilities = LemmaTag.capabilities

    start: str
    """The trainer's key of the network."""
    remembered: Corpus = field(metadata={"in_key": False})
    """The words of its training data with their annotation, in no order."""
    options: tuple[tuple[str, Any], ...] = ()
    """The user's choices among `CHANGEABLE`."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return LemmaTag.model_type()

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return tuple(layer for layer in self.remembered.columns if layer != "form")

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        from evalkit.lemmatag.model import TrainedNetwork
        from evalkit.lemmatag.training import Start, train

        old, defaults = trainer.model(self.start), LemmaTag()
        assert isinstance(old, TrainedNetwork)
        # The less there is to learn beside what it knows, the more gently it learns.
        new_share = len(corpus) / (len(corpus) + len(self.remembered))
        schedule: dict[str, Any] = {
            "epochs": max(_LEAST_EPOCHS, min(_MOST_EPOCHS, defaults.epochs_for(len(corpus)) // 2)),
            "learning_rate": old.settings.learning_rate * max(new_share**0.5, _LEAST_RATE),
            "schedule": "linear",
            "weight_decay": 0.0,  # it would wear away what the new data does not use
            "pos_agreement": True,  # whole tags lean towards the few that the new data has
            "time_limit": 0,
            "device": defaults.device,
            "threads": defaults.threads,
        }
        settings = replace(old.settings, **schedule | dict(self.options))
        network = train(corpus, settings, old.extractor, trainer, Start(old, self.remembered))
        trust = _TRUST_IN_PARTNERS * (1 - new_share)
        partners = [replace(partner, weight=partner.weight * trust) for partner in old.partners.values()]
        # A later continuation starts from the first training's rate again.
        network = replace(network, settings=replace(settings, learning_rate=old.settings.learning_rate))
        return network.with_partners(partners, corpus.development, trainer)
