"""Lets any system learn from unlabelled text: several teachers label it, and a student trains on their labels too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from evalkit.adapters.composite import Composite, layers_of
from evalkit.adapters.crf import Crf
from evalkit.adapters.lat import Lat
from evalkit.adapters.self_training.labelling import label_lemmas, label_tags
from evalkit.adapters.self_training.new_words import NewWords, most_labelled_words
from evalkit.adapters.self_training.variants import Variants
from evalkit.adapters.tnt import TnT
from evalkit.contract import TASKS, Adapter, Answer, Model, Needs, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.lemmatag.partner import product
from evalkit.resources import Resources, UsesLexicons
from evalkit.support.arrays import Array

_WEIGHT_OF_WEAKER = 0.3  # of the teachers that follow a stronger one
_WEIGHT_OF_STUDENT = 0.55  # against a network, on the words that only the student has learned
_LAYERS = (Task.POS, Task.JOINT, Task.LEMMA)


@dataclass(frozen=True)
class SelfTrainedModel(Model):
    """A system's model, which reads a text in the spelling of the training data."""

    system: str
    task: Task
    variants: Variants
    students: dict[str, str] = field(default_factory=dict)
    """Beside a network, for each layer, the key of the fast model that has learned the text."""
    words: Sequence[str] = ()
    """The new words that those have learned, in lower case."""

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, Answer]:
        text = self.variants.apply(text)
        answer = trainer.model(self.system).predict(text, trainer)  # directly, since the text is normalized already
        answers = {self.task: answer} if isinstance(answer, Answer) else dict(answer)
        is_learned = text.forms.where(lambda form: form.lower() in self._words)
        for task, answer in answers.items() if is_learned.any() else ():
            if key := self.students.get(task.layer):
                own = answer if isinstance(answer, NBest) else NBest.certain(answer)
                both = product(own, trainer.predict_nbest(key, Task(task.layer), text), _WEIGHT_OF_STUDENT)
                answers[task] = _where(is_learned, both, own)
        return answers

    def parts(self) -> Sequence[str]:
        return self.system, *self.students.values()

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.words)


@dataclass(frozen=True)
class SelfTrained(Composite):
    """Trains a system on the corpus together with sentences of the user's texts, as its teachers label them.

    A network is not trained a second time. It teaches `crf` and `lat`, which then join it on the text's new words."""

    name = "self-trained"
    tasks = TASKS

    of: Adapter
    teachers: tuple[Adapter, ...] = ()
    """Strong systems to lead the built-in teachers."""
    text: Corpus | None = field(default=None, repr=False, metadata={"is_option": False})
    """The forms of the unlabelled text. A plan reads them, since running text needs the training data's tokenizer."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "capabilities", self.of.capabilities)

    @classmethod
    def model_type(cls) -> type[Model]:
        return SelfTrainedModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        assert self.text is not None
        resources = self.of.resources(trainer) if isinstance(self.of, UsesLexicons) else Resources()
        new_words = NewWords.kept(corpus, self.text, resources, trainer)
        layers, joined = [one for one in _LAYERS if one in self._to_label(task, corpus.columns)], corpus
        if new_words.words:
            labelled = self._labelled(corpus, layers, new_words, trainer)
            joined = replace(Corpus.join([corpus, labelled]), development=corpus.development)
        key = trainer.fit(self.of, task, corpus if self.capabilities.is_network else joined)
        model = SelfTrainedModel(key, task, new_words.variants)
        if not self.capabilities.is_network or joined is corpus:
            return model
        students = {one.layer: trainer.fit(self._fast_system(one), one, joined) for one in layers}
        return replace(model, students=students, words=new_words.words)

    def _labelled(self, corpus: Corpus, layers: Sequence[Task], new_words: NewWords, trainer: Trainer) -> Corpus:
        """The chosen sentences, with the teachers' labels in these layers."""
        text = new_words.text
        is_new = text.forms.map(str.lower).codes_in(new_words.words) < len(new_words.words)

        def ask(task: Task) -> NBest:
            keys = [trainer.fit(teacher, task, corpus) for teacher in self._teachers(task)]
            answers = [trainer.predict_nbest(key, task, text) for key in reversed(keys)]
            joined = reduce(lambda weaker, stronger: product(stronger, weaker, _WEIGHT_OF_WEAKER), answers)
            return _where(is_new, joined, answers[-1])  # on known words, the weaker teachers do harm

        tags = {task.layer: ask(task) for task in layers if task.is_tagging}
        is_led = bool(self.teachers) or self.capabilities.is_network
        labels = label_tags(corpus, new_words, tags, has_strong_teacher=is_led)
        if Task.LEMMA in layers:
            labels["lemma"] = label_lemmas(corpus, text, ask(Task.LEMMA))
        return text.with_columns(**labels)

    def _teachers(self, task: Task) -> list[Adapter]:
        """The strongest first. The system itself is one, unless it is weaker than `crf` or `lat`."""
        fast = self._fast_system(task)
        is_strong = self.capabilities.strength >= fast.capabilities.strength and self.of.can(task)
        teachers = [*self.teachers, *([self.of] if is_strong else []), fast, *([TnT()] if task.is_tagging else [])]
        return [one for one in dict.fromkeys(teachers) if one.can(task)]

    def _fast_system(self, task: Task) -> Adapter:
        """`crf` or `lat`, with the system's resources."""
        kind = Crf if task.is_tagging else Lat
        return kind(**self.of.resources_for(kind)) if isinstance(self.of, UsesLexicons) else kind()

    def _to_label(self, task: Task, available: Collection[str]) -> set[str]:
        """The layers that its students learn from. The POS helps to choose a joint tag."""
        return {"pos", *layers_of([self.of, self._fast_system(task)], task, available)} & set(available)

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return tuple(sorted({*self._to_label(task, available), *layers_of(self.members(), task, available)}))

    def can(self, task: Task) -> bool:
        return self.of.can(task)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        teachers = tuple(teacher.in_run(task, tasks, ()) for teacher in self.teachers)
        return replace(self, of=self.of.in_run(task, tasks, ()), teachers=teachers)

    def members(self) -> Sequence[Adapter]:
        return self.of, *self.teachers

    def needs(self) -> Needs:
        return replace(super().needs(), most_seconds=self.of.needs().most_seconds)

    def effort(self, task: Task, words: int) -> float:
        joined = words + min(most_labelled_words(words), words if self.text is None else len(self.text))
        student = self._fast_system(task) if self.capabilities.is_network else self.of
        return super().effort(task, words) + student.effort(task, joined)


def _where(words: Array, chosen: NBest, other: NBest) -> NBest:
    """The first n-best lists for the words of this mask, and the second, which are no longer, for the rest."""
    rest, width = np.flatnonzero(~words), other.probabilities.shape[1]
    probabilities = chosen.probabilities * words[:, None]
    probabilities[rest, :width] = other.probabilities[rest]
    cells, other_cells = ((rest[:, None] * n + np.arange(width)).ravel() for n in (probabilities.shape[1], width))
    return NBest(chosen.values.put(cells, other.values.take(other_cells)), probabilities)
