"""Development data, for the systems that choose among others or weigh them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from evalkit.contract import LAYER, Adapter, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.splits import with_development

_SHARE, _MOST_WORDS = 0.1, 20_000


def held_out(systems: Sequence[Adapter], corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    """The part to train on, and the development data. If one of the systems holds some out by itself, it
    is the same. A corpus too small to split is its own."""
    splits = [*filter(None, (system.development_split() for system in systems)), (_SHARE, _MOST_WORDS)]
    for share, most_words in dict.fromkeys(splits):
        part, development = with_development(corpus, share, most_words, seed)
        if development:
            return replace(part, development=development), development
    return corpus, corpus


def layers_of(systems: Sequence[Adapter], task: Task, available: Collection[str]) -> tuple[str, ...]:
    layers = {layer for system in systems for layer in system.for_task(task).layers(task, available)}
    return tuple(sorted(layers | {LAYER[task]} | ({"pos"} if task == "pipeline" else set())))


def accuracy_of(answer: Column, development: Corpus, task: Task) -> float:
    """In percent; 0 if the development data lacks the layer."""
    gold = development.get(LAYER[task])
    return 100 * int((gold.equals(answer) & gold.annotated).sum()) / max(int(gold.annotated.sum()), 1)
