"""Trains and runs Stanza's tagger and lemmatizer, with the defaults of its training scripts, and offline.

Stanza reads CoNLL-U, and wants every feature as `Name=Value`. So words are disguised as for the outside programs, and
POS tags and features are percent-encoded. An XPOS keeps its shape, since Stanza predicts a positional one by position.
"""

import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import stanza
import torch
from stanza.models import lemmatizer, tagger
from stanza.models.common.utils import set_random_seed

from evalkit.adapters.external.codes import disguise, reveal
from evalkit.adapters.external.library_model import FILES, OUT_OF_TIME, LibraryModel, Training, carried_xpos
from evalkit.contract import Task
from evalkit.corpora.both_columns import carries_xpos, carrying, with_xpos, without_xpos
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.tags import POS, join_features, joint_tag, parts_of, pos_of, split_features
from evalkit.lemmatag import hardware

_TAGGER, _LEMMATIZER = "tagger.pt", "lemmatizer.pt"
_NO_RESOURCES = "resources.json"  # an empty list of downloadable models
_LEMMATIZERS_SHARE = 1 / 3  # of a time limit
_PLACEHOLDER = "<"  # as in <UNK> and <PAD>, which a tagger may predict. No encoded label has it.


@dataclass(frozen=True)
class StanzaModel(LibraryModel):
    has_xpos: bool
    """Whether the joint tags carry an XPOS."""
    usual_pos: str
    """It stands in for a placeholder."""
    device: str

    def read_pipeline(self, folder: Path) -> stanza.Pipeline:
        files = {"pos": folder / _TAGGER, "lemma": folder / _LEMMATIZER}
        paths = {name: str(file) for name, file in files.items() if file.exists()}
        with _listening():
            return stanza.Pipeline(
                "xx",
                dir=str(folder),
                processors=",".join(["tokenize", *paths]),
                tokenize_pretokenized=True,
                allow_unknown_language=True,
                download_method=None,
                device=hardware.inference_device(self.device),
                **{f"{name}_model_path": path for name, path in paths.items()},
            )

    def annotate(self, text: Corpus) -> Mapping[Task, Column]:
        with _listening():
            document = self.pipeline(text.with_columns(form=text.forms.map(disguise)).sentences())
        upos, xpos, features, lemmas = (
            Column.of(value or "_" for value in document.get(name)) for name in ("upos", "xpos", "feats", "lemma")
        )
        pos = upos.map(lambda tag: self.usual_pos if _PLACEHOLDER in tag else unquote(tag))
        joint = pos.zip(features.map(_decoded_features), joint_tag)
        if self.has_xpos:
            joint = joint.zip(xpos.map(lambda tag: MISSING if _PLACEHOLDER in tag else reveal(tag, MISSING)), carrying)
        answers = {Task.POS: pos, Task.JOINT: joint, Task.PIPELINE: joint, Task.LEMMA: lemmas.zip(text.forms, reveal)}
        return {task: answer for task, answer in answers.items() if task.layer in self.layers}


def train(training: Training, steps: int, batch_sentences: int, lemma_epochs: int, device: str) -> StanzaModel:
    """The lemmatizer comes first, so that the tagger gets all the time that is left."""
    corpus, files = training.corpus, training.folder / FILES
    files.mkdir()
    (files / _NO_RESOURCES).write_text("{}")
    tag_layer = next((layer for layer in ("joint", "pos") if layer in corpus), None)
    layers = [layer for layer in ("joint", "lemma") if layer in corpus] + (["pos"] if tag_layer else [])
    shared = ["--shorthand=xx_evalkit", f"--save_dir={files}", f"--device={hardware.device_for(device)}"]
    log = []
    if "lemma" in corpus:
        options = [f"--save_name={_LEMMATIZER}", f"--num_epoch={lemma_epochs}", *([] if tag_layer else ["--no_pos"])]
        now = time.monotonic()
        deadline = now + (training.deadline - now) * _LEMMATIZERS_SHARE if tag_layer else training.deadline
        arguments = lemmatizer.parse_args([*shared, *options, *_data_files(training, "lemma")])
        log.append(_train_lemmatizer(arguments, training, deadline))
    if tag_layer:
        options = [f"--save_name={_TAGGER}", f"--max_steps={steps}", f"--batch_size={batch_sentences}", "--no_pretrain"]
        arguments = tagger.parse_args([*shared, *options, "--log_step=1", *_data_files(training, tag_layer)])
        log.append(_train_tagger(arguments, training))
    for line in log:
        training.progress(line)
    for file in files.glob("*.pt"):
        _forget_paths(file)
    counts = Counter(filter(None, _tags(corpus).map(pos_of).strings()))
    usual_pos = max(counts, key=counts.__getitem__, default=MISSING)
    model = StanzaModel(layers, log, carries_xpos(corpus.get("joint")), usual_pos, device)
    return model.with_files_in(training.folder)


def _train_tagger(arguments: dict[str, Any], training: Training) -> str:
    """Stanza's loop takes no callback, but it logs each step, and then reads its arguments again."""
    step = best_step = 0
    ending = "It had stopped improving"

    def follow(message: str) -> None:
        nonlocal step, best_step, ending
        if finished := re.match(r"Finished STEP (\d+)", message):
            step, is_late = int(finished[1]), time.monotonic() > training.deadline
            if is_late or step == arguments["max_steps"]:  # score this step, and stop
                arguments.update(eval_interval=1, max_steps_before_stop=0, second_optim=None)
                ending = OUT_OF_TIME if is_late else "It reached the limit on its steps"
        elif score := re.search(r"dev_score = ([\d.]+)", message):
            training.progress(f"Stanza's tagger: step {step:,}, development score {100 * float(score[1]):.2f}")
        elif message.startswith("new best model"):
            best_step = step

    set_random_seed(training.seed)
    with _listening(follow):
        tagger.train(arguments)
    return f"Stanza's tagger trained for {step:,} steps. {ending}. Step {best_step:,} was kept."


def _train_lemmatizer(arguments: dict[str, Any], training: Training, deadline: float) -> str:
    """It can stop only between epochs, where it logs an empty line."""
    epoch = best_epoch = 0

    def follow(message: str) -> None:
        nonlocal epoch, best_epoch
        if score := re.match(r"epoch (\d+): .*dev_score = ([\d.]+)", message):
            epoch = int(score[1])
            training.progress(f"Stanza's lemmatizer: epoch {epoch}, development score {100 * float(score[2]):.2f}")
        elif message.startswith("new best model"):
            best_epoch = epoch
        elif epoch and not message and time.monotonic() > deadline:
            raise TimeoutError

    set_random_seed(training.seed)
    with _listening(follow), suppress(TimeoutError):
        lemmatizer.train(arguments)
    epochs = arguments["num_epoch"]
    ending = f" {OUT_OF_TIME}." if epoch < epochs else ""
    return f"Stanza's lemmatizer trained for {epoch} of {epochs} epochs.{ending} Epoch {best_epoch} was kept."


@contextmanager
def _listening(follow: Callable[[str], None] = lambda message: None) -> Iterator[None]:
    """What Stanza logs within the block goes to this function, and is not printed."""

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            follow(record.getMessage())

    logger = logging.getLogger("stanza")
    handlers, propagate, level = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [Listener()], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


def _data_files(training: Training, layer: str) -> list[str]:
    """Write the words that have this layer, and return the options that name the files."""
    development = training.development if layer in training.development else training.corpus
    if layer == "joint" and carries_xpos(training.corpus[layer]) and not carries_xpos(development[layer]):
        development = _with_usual_xpos(development, training.corpus)
    options = []
    for option, corpus in (("train_file", training.corpus), ("eval_file", development)):
        path = training.folder / f"{layer}-{option}.conllu"
        path.write_text("".join(_conllu(corpus.without_gaps(layer))), "utf-8", newline="\n")
        options.append(f"--{option}={path}")
    return options


def _with_usual_xpos(development: Corpus, train: Corpus) -> Corpus:
    """Development data from a scenario carries no XPOS, and Stanza would count each word as wrong for having one. So
    its words get the XPOS that is usual in training for their form and tag."""
    both = Corpus.join([train, development])
    tags = both["joint"]
    both = with_xpos(both.with_columns(joint=without_xpos(tags)), carried_xpos(tags))
    return both.take(np.arange(train.n_sentences, both.n_sentences))


def _tags(corpus: Corpus) -> Column:
    """Each word's joint tag, or else its POS."""
    return corpus.get("joint").zip(corpus.get("pos"), lambda joint, pos: joint or pos)


def _conllu(corpus: Corpus) -> Iterator[str]:
    """Stanza's scorer wants a tree, so each word hangs from the first."""
    tags = _tags(corpus)
    encoded = corpus.with_columns(
        form=corpus.forms.map(disguise),
        lemma=corpus.get("lemma").map(disguise),
        upos=tags.map(lambda tag: _encoded(pos_of(tag))),
        xpos=carried_xpos(tags).map(disguise),
        feats=without_xpos(tags).map(_encoded_features),
    )
    for columns in zip(*map(encoded.sentences, ("form", "lemma", "upos", "xpos", "feats")), strict=True):
        for number, cells in enumerate(zip(*columns, strict=True), 1):
            tree = "0\troot" if number == 1 else "1\tdep"
            yield "\t".join([str(number), *(cell or "_" for cell in cells), tree, "_", "_\n"])
        yield "\n"


def _encoded(label: str) -> str:
    return quote(label, safe="").replace("_", "%5F")


def _encoded_features(tag: str) -> str:
    """Each category with its whole feature as the value, since a feature need not have `=`."""
    return "|".join(f"{_encoded(name)}={_encoded(feature)}" for name, feature in parts_of(tag).items() if name != POS)


def _decoded_features(features: str) -> str:
    values = [feature.partition("=")[2] for feature in split_features(features) if _PLACEHOLDER not in feature]
    return join_features(split_features(unquote("|".join(values))))


def _forget_paths(file: Path) -> None:
    """Stanza saves its arguments with a model, and they name folders of this machine."""
    saved = torch.load(file, map_location="cpu", weights_only=True)
    saved["config"] |= dict.fromkeys(("save_dir", "train_file", "eval_file"))
    torch.save(saved, file)
