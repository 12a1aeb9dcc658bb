"""For a corpus whose POS tags are further along than its features. A joint tagger alone would learn even the POS only
from the words that have both."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from evalkit.adapters.composite import Composite, Ensemble, layers_of, with_each_member
from evalkit.completion.analyses import Analyses
from evalkit.completion.completer import Completer
from evalkit.contract import Adapter, Model, Task, Trainer
from evalkit.corpora.both_columns import carrying, with_xpos, without_features, without_xpos, xpos_of
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import NO_FEATURES, features_of, joint_tag, pos_of

_WORTH_A_SECOND_MODEL = 0.1  # the share of the words with a POS that have no features yet
_ONLY_POS = "only pos"  # the layer of joint tags without features


def lacks_many_features(corpus: Corpus) -> bool:
    """Whether a model for this corpus should find the POS first."""
    has_pos = corpus.get("pos").annotated
    return "joint" in corpus and bool((~corpus["joint"].annotated[has_pos]).mean() > _WORTH_A_SECOND_MODEL)


def with_pos_layer(corpus: Corpus, xpos: Column | None) -> Corpus:
    """The corpus with the layer that `PosFirst` learns the POS from."""
    only_pos = without_features(corpus)
    return corpus.with_columns(**{_ONLY_POS: (only_pos if xpos is None else with_xpos(only_pos, xpos))["joint"]})


def pos_first(system: Adapter) -> Adapter:
    """The system as it is trained for joint tags on such a corpus."""
    if not isinstance(system, Ensemble):
        return PosFirst(system)

    def as_member(member: Adapter) -> Adapter:
        """`auto` fits its one network into a budget, and has it serve every task."""
        is_shared = system.capabilities.multitask and member.capabilities.multitask
        return pos_first(member) if member.can(Task.JOINT) and not is_shared else member

    return with_each_member(system, as_member)


@dataclass(frozen=True)
class PosFirstModel(Model):
    """The keys of the two taggers, and what the features are chosen from where they disagree."""

    pos_tagger: str
    joint_tagger: str
    analyses: Analyses

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        pos, joint = (trainer.predict_nbest(key, Task.JOINT, text) for key in (self.pos_tagger, self.joint_tagger))
        words = map(
            cache(self._combined), text.forms.strings(), pos.answer.strings(), without_xpos(joint.answer).strings()
        )
        tags, probabilities = zip(*words, strict=True)
        of_features = np.where(np.isnan(probabilities), joint.confidence, probabilities)
        return NBest(Column.of(tags), (pos.confidence * of_features)[:, None].astype(np.float32))

    def parts(self) -> Sequence[str]:
        return self.pos_tagger, self.joint_tagger

    def _combined(self, form: str, pos: str, joint: str) -> tuple[str, float]:
        """The POS with features that agree with it, and their probability unless they are the joint tagger's."""
        predicted = {"upos": pos_of(joint), "feats": features_of(joint)}
        added, probabilities = self._completer.complete(form, {"upos": pos_of(pos)}, predicted)
        tag, xpos = joint_tag(pos_of(pos), added.get("feats", NO_FEATURES)), xpos_of(pos)
        return carrying(tag, MISSING if xpos == "_" else xpos), probabilities.get("tag", np.nan)

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self.analyses)


@dataclass(frozen=True)
class PosFirst(Composite):
    """Trains its tagger once for the POS, on all the words that have one, and once for the features."""

    name = "pos-first"
    tasks = ("joint",)

    tagger: Adapter

    @classmethod
    def model_type(cls) -> type[Model]:
        return PosFirstModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        only_pos = without_features(corpus).with_columns(joint=corpus[_ONLY_POS])
        tags = corpus.only("pos").with_columns(joint=without_xpos(corpus["joint"]))
        # The name of the POS column does not matter here.
        analyses = Analyses.of(tags, "upos")
        return PosFirstModel(trainer.fit(self.tagger, task, only_pos), trainer.fit(self.tagger, task, corpus), analyses)

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return (*dict.fromkeys([*layers_of([self.tagger], task, available), "pos"]), _ONLY_POS)

    def members(self) -> Sequence[Adapter]:
        return (self.tagger,)
