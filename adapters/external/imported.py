"""Predictions that were made elsewhere, as a system."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.contract import NO_ANSWER, TASKS, Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import to_layers
from evalkit.corpora.reading import read_output
from evalkit.corpora.tags import NO_FEATURES, joint_tag, pos_of
from evalkit.support.errors import InputError


@dataclass(frozen=True)
class ImportedModel(Model):
    """Answers that were read from files, for exactly the texts in those files."""

    answers: dict[str, Column]
    """By the digest of the forms that they are for."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        if text.forms.digest not in self.answers:
            raise InputError(
                "there are no predictions for this text. They serve only the test parts of `evalkit split`."
            )
        return self.answers[text.forms.digest]


@dataclass(frozen=True)
class Imported(Adapter):
    """A system whose answers are in the files at `path`."""

    name = "predictions"
    tasks = TASKS
    pace = 0.0
    capabilities = Capabilities(is_trained_here=False)

    path: Path
    pos: str
    usable: tuple[Task, ...] = ()

    @classmethod
    def model_type(cls) -> type[Model]:
        return ImportedModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        def answer(value: str) -> str:
            nothing = joint_tag(NO_ANSWER, NO_FEATURES) if task.has_features else NO_ANSWER
            return nothing if pos_of(value) in (MISSING, "<unknown>") else value

        return ImportedModel({key: text.get(task.layer).map(answer) for key, text in self.texts().items()})

    def can(self, task: Task) -> bool:
        return task in self.usable

    def texts(self) -> Mapping[str, Corpus]:
        """Each file, and all of them joined, by the digest of its forms."""
        sources = list_sources(self.path).sources
        texts: dict[str, Corpus] = {}
        groups = [[source] for source in sources]
        if len(sources) > 1:
            groups.append(list(sources))
        for group in groups:
            text = to_layers(read_output(group).corpus, self.pos)
            if len(text.columns) > 1 and texts.setdefault(text.forms.digest, text).digest != text.digest:
                raise InputError(
                    f"{group[0].path} and another file in {self.path} annotate the "
                    "same text. Keep only the predictions there."
                )
        return texts
