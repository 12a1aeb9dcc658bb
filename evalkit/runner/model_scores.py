"""Scores the one best model on its first fold's test part: on the gold tokens, and from the running text."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import and_

from evalkit.artifacts.manifest import ALL_LAYERS, Result
from evalkit.contract import Task
from evalkit.corpora.alignment import align
from evalkit.corpora.batch import SentenceBatch
from evalkit.corpora.both_columns import xpos_of
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.reading import Reading, reading_of
from evalkit.corpora.running_text import sentences_of
from evalkit.corpora.schemes import share_of_known_tags
from evalkit.corpora.sentence import Sentence
from evalkit.corpora.tags import pos_of
from evalkit.metrics.f_scores import FScore, annotation_score, segmentation_scores
from evalkit.metrics.scoring import Matches
from evalkit.scenario.evaluation import Evaluation
from evalkit.tokenizer import Tokenizer
from evalkit.training.trainer import StoreTrainer

Scores = dict[str, FScore]


def running_text_of(gold: Reading) -> str:
    """The text of these sentences. It is empty unless nearly all of them have their text.

    A space stands between two sentences, and an empty line before each paragraph, document and file.
    """
    pieces, with_text, previous = [], 0, None
    for source, sentence in gold.sentences_in_files():
        opens = sentence.opens_paragraph or sentence.opens_document or source is not previous
        with_text += bool(sentence.text)
        pieces += ["\n\n" if opens else " ", _text_of(sentence)]
        previous = source
    return "".join(pieces) if with_text >= 0.9 * gold.corpus.n_sentences else ""


def tokenized_again(gold: Reading, tokenizer: Tokenizer) -> Reading | None:
    """The running text of these sentences as the tokenizer splits it, if they have any."""
    text = running_text_of(gold)
    sentences = sentences_of(text, tokenizer.split(text)) if text else []
    return reading_of(gold.sources[:1], [[SentenceBatch(sentences)]]) if sentences else None


def _text_of(sentence: Sentence) -> str:
    """Its `# text`, unless that has other characters than its tokens."""
    joined = sentence.joined()
    return sentence.text if sentence.text and "".join(sentence.text.split()) == "".join(joined.split()) else joined


def model_scores(
    evaluation: Evaluation, parts: Mapping[Task, Result], from_text: Reading | None, trainer: StoreTrainer
) -> tuple[Scores, Scores]:
    """The scores of these trainings by layer: on the gold tokens, and on `from_text` if they have tagged that."""
    gold = evaluation.reading.take(evaluation.folds[0].sentences)

    def scores(tokenized: Reading) -> Scores:
        alignment, size = align(gold, tokenized), len(tokenized.corpus)
        matches = {
            layer: Matches.aligned(golds, predicted, alignment.in_gold, alignment.in_predicted)
            for task, result in parts.items()
            for layer, golds, predicted in _layers(evaluation, gold.corpus, task, result, tokenized.corpus, trainer)
        }
        matches[ALL_LAYERS] = reduce(and_, matches.values())
        units = {} if tokenized is gold else segmentation_scores(alignment, len(gold.corpus), size)
        return units | {layer: annotation_score(one, alignment, size) for layer, one in matches.items()}

    if from_text and all(trainer.has_prediction(result.model, from_text.corpus) for result in parts.values()):
        return scores(gold), scores(from_text)
    return scores(gold), {}


def _layers(
    evaluation: Evaluation, as_read: Corpus, task: Task, result: Result, text: Corpus, trainer: StoreTrainer
) -> Iterator[tuple[str, Column, Column]]:
    """Each layer that the winner of a task is scored on, with the gold and its prediction for the text."""
    fold, predicted = evaluation.folds[0], trainer.predict(result.model, result.task, text)

    def as_scored(layer: str, answers: Column) -> tuple[str, Column, Column]:
        return layer, evaluation.as_scored(layer, fold.test[layer]), evaluation.as_scored(layer, answers)

    if task.is_tagging:
        yield as_scored("pos", predicted.map(pos_of))
    if result.task == Task.JOINT and evaluation.adds_xpos and "xpos" in as_read:
        is_same_tagset = share_of_known_tags(evaluation.training_xpos(fold), as_read["xpos"]) >= 0.5
        if is_same_tagset:
            yield "xpos", as_read["xpos"], predicted.map(xpos_of)
    if task != Task.POS:
        yield as_scored(task.layer, predicted)
