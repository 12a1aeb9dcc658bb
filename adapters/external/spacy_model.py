"""Trains and runs a spaCy pipeline, with the configuration that `spacy init config` recommends for a CPU.

The morphologizer learns the POS with the features, and the tagger the XPOS if the joint tags carry one, else the POS.
spaCy takes only UD's POS tags and reads syntax into labels, so each label is percent-encoded, and a joint tag is the
value of a single feature. The morphologizer treats it as one class anyway.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, loop

from evalkit.adapters.external.library_model import FILES, OUT_OF_TIME, LibraryModel, Training, carried_xpos
from evalkit.contract import Task
from evalkit.corpora.both_columns import carries_xpos, carrying, without_xpos
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import pos_of
from evalkit.support.errors import InputError

_COMPONENTS = {"pos": "tagger", "joint": "morphologizer", "lemma": "trainable_lemmatizer"}
_FEATURE = "Tag="


@dataclass(frozen=True)
class SpacyModel(LibraryModel):
    has_xpos: bool
    """Whether the tagger has learned the XPOS that the joint tags carry."""

    def read_pipeline(self, folder: Path) -> Language:
        return spacy.load(folder)

    def annotate(self, text: Corpus) -> Mapping[Task, Column]:
        tags, analyses, lemmas = [], [], []
        for doc in self.pipeline.pipe(Doc(self.pipeline.vocab, words) for words in text.sentences()):
            for token in doc:
                tags.append(token.tag_)
                analyses.append(str(token.morph))
                lemmas.append(token.lemma_ or token.text)
        pos = Column.of(tags).map(unquote)
        joint = Column.of(analyses).map(lambda morph: unquote(morph.removeprefix(_FEATURE)))
        if self.has_xpos:
            pos, joint = joint.map(pos_of), joint.zip(pos, carrying)
        answers = {Task.POS: pos, Task.JOINT: joint, Task.LEMMA: Column.of(lemmas)}
        return {task: answer for task, answer in answers.items() if task.layer in self.layers}


def train(training: Training, steps: int, optimize: str) -> SpacyModel:
    """`spacy train`'s loop, over data in memory and with a deadline."""
    layers = [layer for layer in _COMPONENTS if layer in training.corpus]
    has_xpos = carries_xpos(training.corpus.get("joint"))
    spacy.util.fix_random_seed(training.seed)
    nlp = _blank_pipeline(layers, optimize)
    examples, held_out = (_examples(nlp, part, has_xpos) for part in (training.corpus, training.development))
    settings = spacy.registry.resolve(nlp.config.interpolate()["training"])
    try:
        nlp.initialize(lambda: examples, sgd=settings["optimizer"])
    except ValueError as error:
        if "[E143]" not in str(error):  # a component has no labels
            raise
        raise InputError(
            "spaCy's lemmatizer needs a rule that fits three words, and the training data has none. Give it more data."
        ) from None
    weights = settings["score_weights"]
    if "joint" in layers:  # its labels include the POS
        weights = weights | {"morph_acc": weights["morph_acc"] + weights["pos_acc"], "pos_acc": 0}
    evaluate = loop.create_evaluation_callback(nlp, lambda _: held_out, weights)
    updates = loop.train_while_improving(
        nlp,
        settings["optimizer"],
        loop.create_train_batches(nlp, lambda _: examples, settings["batcher"], settings["max_epochs"]),
        evaluate,
        dropout=settings["dropout"],
        eval_frequency=settings["eval_frequency"],
        accumulate_gradient=settings["accumulate_gradient"],
        patience=settings["patience"],
        max_steps=steps,
        exclude=[],
        annotating_components=[],
        before_update=None,
    )
    best_score, best_step, ending = -1.0, 0, "It had stopped improving"
    for _, state, _ in updates:
        step, score, is_late = state["step"], state["score"], time.monotonic() > training.deadline
        if is_late or step == steps:
            ending = OUT_OF_TIME if is_late else "It reached the limit on its steps"
            score = evaluate()[0] if score is None else score
        if score is not None:
            training.progress(f"spaCy: step {step:,}, development score {100 * score:.2f}")
            if score > best_score:
                best_score, best_step = score, step
                nlp.to_disk(training.folder / FILES)
        if is_late:
            break
    log = f"spaCy trained for {step:,} steps. {ending}. Step {best_step:,} was kept."
    training.progress(log)
    return SpacyModel(layers, [log], has_xpos).with_files_in(training.folder)


def _blank_pipeline(layers: list[str], optimize: str) -> Language:
    config = init_config(lang="xx", pipeline=[_COMPONENTS[layer] for layer in layers], optimize=optimize)
    config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = False  # they would be a download
    return spacy.util.load_model_from_config(config, auto_fill=True)


def _examples(nlp: Language, corpus: Corpus, has_xpos: bool) -> list[Example]:
    """One for each sentence. spaCy, too, takes an empty value for "not annotated"."""
    joint = corpus.get("joint")
    tags = carried_xpos(joint) if has_xpos else corpus.get("pos")
    labelled = corpus.with_columns(
        tag=tags.map(lambda tag: quote(tag, safe="")),
        morph=without_xpos(joint).map(lambda tag: tag and _FEATURE + quote(tag, safe="")),
        lemma=corpus.get("lemma"),
    )
    examples = []
    for words, tags, morphs, lemmas in zip(*map(labelled.sentences, ("form", "tag", "morph", "lemma")), strict=True):
        gold = Doc(nlp.vocab, words, tags=tags, lemmas=lemmas)
        for token, morph in zip(gold, morphs, strict=True):
            token.set_morph(morph or None)
        examples.append(Example(Doc(nlp.vocab, words), gold))
    return examples
