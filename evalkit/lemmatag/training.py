"""The training loop (section 3.2), with development data and a checkpoint after each epoch."""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evalkit.candidates import Lexicon
from evalkit.contract import TASKS, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import replacing
from evalkit.corpora.splits import with_development
from evalkit.lemmatag import machine
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.model import TrainedNetwork, annotate
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.optimizer import LazyAdam
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary

_DEVELOPMENT_WORDS = 5000


@dataclass
class _Progress:
    """What a checkpoint holds beside the network and the optimizer."""

    curve: list[dict[str, float]] = field(default_factory=list)
    kept: dict[str, Tensor] = field(default_factory=dict)
    kept_epoch: int = 0
    best: float = 0.0


def train(corpus: Corpus, settings: Settings, trainer: Trainer) -> TrainedNetwork:
    device = machine.device_for(settings.device)
    part, development = with_development(corpus, settings.development, _DEVELOPMENT_WORDS, trainer.seed)
    needs_lexicon = "lemma" in corpus and (settings.lemma_head == "edits" or "guesses" in settings.marks)
    lexicon = Lexicon.of(part) if needs_lexicon else None
    found = lexicon.candidates(part.forms.vocabulary, settings.threads) if lexicon else None
    vocabulary = Vocabulary.of(part, settings, lexicon, found)
    examples, held_out = Examples(part, settings, vocabulary, lexicon, found, device), None
    if development:
        found = lexicon.candidates(development.forms.vocabulary) if lexicon else None
        held_out = Examples(development, settings, vocabulary, lexicon, found, device)

    with machine.threads(settings.threads):
        torch.manual_seed(trainer.seed)
        network = Network(settings, vocabulary).to(device)
        progress = _run_epochs(network, examples, held_out, lexicon, trainer)
    history = {
        "layers": [layer for layer in corpus.columns if layer != "form"],
        "curve": progress.curve,
        "epoch": progress.kept_epoch,
        "development_words": len(development) if development else 0,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": "bf16" if machine.has_fast_bf16(device) else "fp32",
        "threads": settings.threads,
    }
    if lexicon and part is not corpus:  # the network reads lemmas by key, so the held-out ones can join now
        lexicon = Lexicon.of(corpus)
    weights = {name: tensor.numpy() for name, tensor in progress.kept.items()}
    return TrainedNetwork(settings, vocabulary, lexicon, weights, history)


def learning_rate(settings: Settings, done: float) -> float:
    """The rate when this share of the training is done."""
    if settings.schedule == "steps":
        return settings.learning_rate * 0.25 ** ((done >= 0.5) + (done >= 0.75))
    return settings.learning_rate * min(1 - done, 0.05 + 50 * done)


def _run_epochs(
    network: Network, examples: Examples, held_out: Examples | None, lexicon: Lexicon | None, trainer: Trainer
) -> _Progress:
    optimizer = LazyAdam(network, network.settings.clip)
    checkpoint = trainer.scratch() / "checkpoint.pt"
    progress = _restore(checkpoint, network, optimizer)
    trainer.resumed(sum(point["seconds"] for point in progress.curve))
    epochs = network.settings.epochs_for(len(examples.corpus))
    for epoch in range(len(progress.curve), epochs):
        started = time.perf_counter()
        loss = _epoch(network, optimizer, examples, epoch, epochs, trainer.seed)
        scores = _accuracies(network, held_out, lexicon) if held_out else {}
        seconds = time.perf_counter() - started
        progress.curve.append({"epoch": epoch + 1, "loss": loss, "seconds": seconds, **scores})
        if _is_as_good(progress, scores, held_out):
            progress.kept = {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}
            progress.kept_epoch = epoch + 1
        _save(checkpoint, network, optimizer, progress)
        development = ", ".join(f"{task} {accuracy:.2f}" for task, accuracy in scores.items())
        left = timedelta(seconds=round(seconds * (epochs - epoch - 1)))
        trainer.progress(f"epoch {epoch + 1}/{epochs}, development {development or 'none'}, {left} left")
    return progress


def _epoch(network: Network, optimizer: LazyAdam, examples: Examples, epoch: int, epochs: int, seed: int) -> float:
    """Each epoch has its own seed, so a resumed training equals an undisturbed one."""
    settings, device = network.settings, examples.device
    random = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(random.integers(2**62)))
    if settings.batch_sentences:
        groups = examples.shuffled(settings.batch_sentences, random)
    else:
        groups = examples.by_length(settings.batch_words_for(len(examples.corpus)), random)
    network.train()
    total = torch.zeros((), device=device)
    for step, batch in enumerate(examples.batches(groups)):
        with torch.autocast(device.type, torch.bfloat16, enabled=machine.has_fast_bf16(device)):
            loss = torch.stack(list(network.losses(batch).values())).sum()
        loss.backward()
        optimizer.step(learning_rate(settings, (epoch + step / len(groups)) / epochs))
        total += loss.detach()
    return float(total) / len(groups)


def _accuracies(network: Network, held_out: Examples, lexicon: Lexicon | None) -> dict[str, float]:
    answers, gold = annotate(network, held_out, lexicon), held_out.corpus
    return {
        task: 100 * float(gold[task].equals(answers[task])[gold[task].annotated].mean())
        for task in TASKS
        if task in gold and task in answers
    }


def _is_as_good(progress: _Progress, scores: dict[str, float], held_out: Examples | None) -> bool:
    """A later epoch replaces the kept one unless it is a standard error below the best: development
    data is too small to tell closer epochs apart, and later ones are better on average."""
    if not held_out or not scores:
        return True
    score = float(np.mean(list(scores.values())))
    progress.best = max(progress.best, score)
    return score >= progress.best - (score * (100 - score) / len(held_out.corpus)) ** 0.5


def _save(path: Path, network: Network, optimizer: LazyAdam, progress: _Progress) -> None:
    states = [part.state_dict() for part in optimizer.optimizers]
    with replacing(path) as file:
        torch.save({"network": network.state_dict(), "optimizers": states, "progress": vars(progress)}, file)


def _restore(path: Path, network: Network, optimizer: LazyAdam) -> _Progress:
    if not path.exists():
        return _Progress()
    saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(saved["network"])
    for part, state in zip(optimizer.optimizers, saved["optimizers"], strict=True):
        part.load_state_dict(state)
    return _Progress(**saved["progress"])
