"""The contract as tests that any system can run, with pytest or without:

@pytest.mark.parametrize("check", evalkit.testing.CHECKS)
def test_contract(check):
    check(MyTagger())
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.contract import TASKS, Adapter, Answer, Task
from evalkit.corpora.catalogue import locate
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.layers import to_layers, with_categories
from evalkit.corpora.nbest import NBest
from evalkit.corpora.reading import read
from evalkit.metrics.scoring import accuracy
from evalkit.training import registry
from evalkit.training.spec import TrainingSpec
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

AWKWARD = [
    [
        "#",
        "_",
        '"',
        "NA",
        "null",
        "007",
        "New York",
        "a\u2028b",
        "\u00a0",
        "a/b",
        "a_b",
        "a|b",
        "\\",
        "<unknown>",
    ],
    ["<script>", "$(", "=1+1", "-LRB-", "“", "Ἀθῆναι", "مَجمُوعَةٌ", "İß", "🙂", "x" * 3000],
    ["Haus"],
    ["und", "die", "Stadt"] * 400,
]


def gives_one_sensible_answer_per_word(adapter: Adapter) -> None:
    """On sentences that it has not seen, it beats the best constant answer, and invents no POS tag."""
    train, test = _data()
    for task in _tasks(adapter):
        answer, gold = _answer(adapter, task, train, test), test[task.layer]
        _require(len(answer) == len(test) and answer.annotated.all(), f"{task}: a word has no answer")
        if task == Task.POS:
            _require(set(answer.vocabulary) <= set(train["pos"].vocabulary), "pos: a tag that training did not have")
        constant = 100 * gold.counts.max() / len(gold)
        _require(accuracy(gold, answer) > constant, f"{task}: no better than one answer for all words")


def is_the_same_after_saving_and_loading(adapter: Adapter) -> None:
    """A model that was saved, moved and loaded answers as before, and does not change as it is used."""
    train, test = _data()
    for task in _tasks(adapter)[-1:] + _tasks(adapter)[:1]:
        with _trainer(adapter) as trainer, trainer.as_if_training():
            spec = TrainingSpec.of(_settled(adapter, task, train), task, train, trainer.seed)
            model, folder = spec.adapter.fit(spec.corpus, task, trainer), trainer.store.root / "saved"
            folder.mkdir()
            model.save(folder)
            loaded = spec.adapter.model_type().load(folder.rename(folder.with_name("moved")))
            answers = [_answer_for(task, one.predict(test.only(), trainer)) for one in (model, loaded, loaded)]
            digests = {answer.values.digest for answer in answers}
            _require(len(digests) == 1, f"{task}: the loaded model answers differently, or changes as it is used")


def is_repeatable(adapter: Adapter) -> None:
    """The same seed gives the same answers, unless the system works to a budget."""
    if not adapter.works_to_a_budget:
        task = _tasks(adapter)[0]
        answers = {_answer(adapter, task, *_data()).digest for _ in range(2)}
        _require(len(answers) == 1, f"{task}: the same seed gave different answers")


def uses_no_gold(adapter: Adapter) -> None:
    """Its answers come from the training data. They stay the same when a model is handed a text with its annotation,
    which the trainer would have removed, and they follow when the training tags or lemmas get other names."""
    train, test = _data()
    task, layers = _tasks(adapter)[0], ("pos", "joint", "lemma")
    renamed = train.with_columns(**{layer: train[layer].map(lambda value: f"Q{value}") for layer in layers})
    with _trainer(adapter) as trainer, trainer.as_if_training():
        model = trainer.model(trainer.fit(_settled(adapter, task, renamed), task, renamed))
        blind, with_gold = (_answer_for(task, model.predict(text, trainer)).answer for text in (test.only(), test))
    _require(blind.digest == with_gold.digest, f"{task}: the answers depend on the test data's annotation")
    is_known = test.forms.occurs_in(train.forms)
    _require(blind.equals(test[task.layer])[is_known].mean() < 0.5, f"{task}: the answers do not come from training")


def copes_with_awkward_words_and_gaps(adapter: Adapter) -> None:
    """It trains on words without annotation, and answers for odd words, other scripts and a long sentence."""
    train, _ = _data()
    tags = [[("$(", "A/B", "a_b", MISSING)[i % 4] for i in range(len(sentence))] for sentence in AWKWARD[:3]]
    joint = [[tag and f"{tag}\t_" for tag in sentence] for sentence in tags]
    lemmas = [
        [word if tag else MISSING for word, tag in zip(*both, strict=True)] for both in zip(AWKWARD, tags, strict=False)
    ]
    awkward, text = Corpus.of(AWKWARD[:3], pos=tags, joint=joint, lemma=lemmas), Corpus.of(AWKWARD)
    for task in [task for task in _tasks(adapter) if not task.by_category]:
        answer = _answer(adapter, task, Corpus.join([train, awkward]), text)
        _require(len(answer) == len(text) and answer.annotated.all(), f"{task}: a word has no answer")


CHECKS: list[Callable[[Adapter], None]] = [
    gives_one_sensible_answer_per_word,
    is_the_same_after_saving_and_loading,
    is_repeatable,
    uses_no_gold,
    copes_with_awkward_words_and_gaps,
]


@cache
def _data() -> tuple[Corpus, Corpus]:
    """Training and test sentences, which do not overlap."""
    corpus = with_categories(to_layers(read([Source.of(locate("demo-news"))]).corpus, "xpos"), ["Number"])
    return corpus.take(np.arange(60)), corpus.take(np.arange(60, 80))


def _tasks(adapter: Adapter) -> list[Task]:
    return [task for task in TASKS if adapter.can(task)]


@contextmanager
def _trainer(adapter: Adapter) -> Iterator[StoreTrainer]:
    registry.know(adapter)
    with TemporaryDirectory() as folder:
        yield StoreTrainer(Store(Path(folder)), 0)


def _settled(adapter: Adapter, task: Task, train: Corpus) -> Adapter:
    """As a run of this one task would train it."""
    return as_trained(adapter.in_run(task, [task], ()), task, train)


def _answer_for(task: Task, answers: Answer | Mapping[Task, Answer]) -> NBest:
    answer = answers if isinstance(answers, Answer) else answers[task]
    return NBest.certain(answer) if isinstance(answer, Column) else answer


def _answer(adapter: Adapter, task: Task, train: Corpus, text: Corpus) -> Column:
    with _trainer(adapter) as trainer:
        return trainer.predict(trainer.fit(_settled(adapter, task, train), task, train), task, text)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
