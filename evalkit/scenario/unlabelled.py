"""The setting `unlabelled`: reads the user's texts, and has the systems learn from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import inf

from evalkit.adapters.composite import Ensemble, throughout, with_each_member, with_members
from evalkit.adapters.ensemble.selection import Choice
from evalkit.adapters.self_training import SelfTrained
from evalkit.adapters.transformer import Transformer
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.overlap import repeated_sentences
from evalkit.corpora.reading import Reading
from evalkit.corpora.unlabelled import read_forms
from evalkit.scenario.datasets import CorpusLoader
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, first_few, listing
from evalkit.training.tokenizers import train_tokenizer


@dataclass(frozen=True)
class UnlabelledText:
    """The forms of the user's texts, and the systems that help to label them."""

    forms: Corpus
    sources: list[Source]
    teachers: dict[str, Adapter]
    notes: list[str]

    @classmethod
    def read(
        cls, loader: CorpusLoader, train: Callable[[], Reading], systems: Mapping[str, Adapter]
    ) -> "UnlabelledText | None":
        """The scenario's texts, if it has any. Running text is split by a tokenizer that is learned from `train`.
        Unless the scenario names teachers, those of the `systems` teach that have a pretrained encoder."""
        scenario = loader.scenario
        if not scenario.unlabelled:
            if needy := [*scenario.teachers, *(name for name in systems if learns_from_text(systems[name]))]:
                raise InputError(f"{needy[0]} needs a text to label. Give --unlabelled.")
            return None
        files, tokenizer = loader.unlabelled(), cache(lambda: train_tokenizer(train()))
        forms, is_whole = read_forms(
            [replace(source, format=source.format.with_tokenizer(tokenizer)) for source in files.sources]
        )
        names = first_few([str(source.path) for source in files.sources])
        if not len(forms):
            raise InputError(f"{names}: no words. Give --unlabelled a file that has some.")
        teachers = {name: scenario.system(name) for name in scenario.teachers}
        teachers = teachers or {name: system for name, system in systems.items() if isinstance(system, Transformer)}
        note = f"Unlabelled text: {counted(len(forms), 'word')} of {names}."
        if not is_whole:
            note += " The rest is not read, to bound the time and the memory."
        if teachers:
            note += f" It is labelled with the help of {listing(list(teachers))}."
        return cls(forms, files.sources, teachers, [note, *files.notes])

    def given_to(self, systems: Mapping[Task, Mapping[str, Adapter]]) -> dict[Task, dict[str, Adapter]]:
        """Each task's systems, as they learn from this text. If some are `self-trained` already, only those do."""
        are_named = any(learns_from_text(system) for able in systems.values() for system in able.values())

        def give(system: Adapter, task: Task) -> Adapter:
            if not are_named:
                teachers = [teacher.in_run(task, list(systems), ()) for teacher in self.teachers.values()]
                return self._self_trained(system, teachers)
            return throughout(
                system, lambda one: replace(one, text=self.forms) if isinstance(one, SelfTrained) else one
            )

        return {task: {name: give(system, task) for name, system in able.items()} for task, able in systems.items()}

    def notes_for(self, systems: Sequence[Adapter]) -> list[str]:
        """What was read, or else that none of these systems learns from it."""
        is_used = any(map(learns_from_text, systems))
        return self.notes if is_used else ["The option unlabelled is ignored: none of these systems uses it."]

    def overlap_notes(self, test: Corpus) -> list[str]:
        """What a reader of the scores must know, if the text has sentences of this test data."""
        shared, total = int(repeated_sentences(test, [self.forms]).sum()), counted(test.n_sentences, "sentence")
        note = (
            f"The unlabelled text overlaps the test data, in {shared:,} of its {total}. Only forms were read, so no "
            "label has leaked. But expect a smaller gain on texts that were not given."
        )
        return [note] if shared else []

    def _self_trained(self, system: Adapter, teachers: Sequence[Adapter]) -> Adapter:
        if not system.capabilities.is_trained_here or system.capabilities.strength < 0 or isinstance(system, Choice):
            return system  # imported predictions, a baseline, or a sweep, whose table is of the plain systems
        if isinstance(system, Ensemble):
            affordable = teachers if system.needs().most_seconds == inf else ()
            return with_each_member(system, lambda member: self._self_trained(member, affordable))
        return SelfTrained(system, tuple(teachers), self.forms)


def learns_from_text(system: Adapter) -> bool:
    """Whether it or one of its members is self-trained."""
    return any(isinstance(one, SelfTrained) for one in with_members(system))
