"""The training loop (section 3.2), with development data and a checkpoint after each epoch."""

import time
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from evalkit.contract import TASKS, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.lemmatag import hardware
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.features import FeatureExtractor
from evalkit.lemmatag.growing import inherit
from evalkit.lemmatag.model import TrainedNetwork, annotate
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.optimizer import LazyAdam
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary
from evalkit.metrics.scoring import accuracy
from evalkit.support import checksums
from evalkit.support.atomic import replacing

_STEP_DECAY = 0.25
_STEP_MILESTONES = (0.5, 0.75)  # shares of the training
# The linear schedule warms up from this share of the rate, and meets the decay after about 2% of the training.
_WARMUP_START, _WARMUP_SLOPE = 0.05, 50
_RETURN_TO_START = 0.2  # a network that went on steps back so far, and forgets less (Wortsman et al. 2022)
_SAMPLED_SHARE = 0.65  # of the training; the rest scores every tag, which puts the rare ones in their place


@dataclass
class _Progress:
    """What a checkpoint holds beside the network and the optimizer."""

    curve: list[dict[str, float]] = field(default_factory=list)
    kept: dict[str, Tensor] = field(default_factory=dict)
    """The weights of `kept_epoch`, which become the model."""
    kept_epoch: int = 0
    best: float = 0.0
    """The highest mean accuracy on the development data so far."""


class Start(NamedTuple):
    """A trained network to go on from."""

    network: TrainedNetwork
    remembered: Corpus
    """The words that it was trained on, in no order. They are counted along with the new ones."""


def train(
    corpus: Corpus, settings: Settings, extractor: FeatureExtractor, trainer: Trainer, start: Start | None = None
) -> TrainedNetwork:
    """Train a network on every layer of a corpus, for `settings.epochs`. `corpus.development` decides which epoch is
    kept. A checkpoint in the trainer's scratch folder is resumed."""
    deadline = time.perf_counter() + (settings.time_limit or np.inf)
    device = hardware.device_for(settings.device)
    development = corpus.development
    counted = Corpus.join([corpus, start.remembered]) if start else corpus
    extractor = extractor.with_counts_of(counted, settings)
    with hardware.threads(settings.threads):
        features = extractor.extract(counted, settings, trainer)
        vocabulary = Vocabulary.of(counted, settings, features)
        if start:
            features = extractor.extract(corpus, settings, trainer)
        examples = Examples(corpus, settings, vocabulary, features, device, counted)
        held_out = None
        if development:
            held_out_features = extractor.extract(development, settings, trainer)
            held_out = Examples(development, settings, vocabulary, held_out_features, device)
        torch.manual_seed(trainer.seed)
        network = Network(settings, vocabulary, extractor.encoder_to_tune(trainer)).to(device)
        if start:
            inherit(network, vocabulary, start.network.weights, start.network.vocabulary)
        before = deepcopy(dict(network.named_parameters())) if start else {}
        progress = _run_epochs(network, examples, held_out, deadline, trainer)
        for name, weight in before.items():
            progress.kept[name].lerp_(weight.detach().cpu(), _RETURN_TO_START)
    history = {
        "layers": [layer for layer in corpus.columns if layer != "form"],
        "curve": progress.curve,
        "epoch": progress.kept_epoch,
        "development_words": len(development) if development else 0,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": "bf16" if hardware.has_fast_bf16(device) else "fp32",
        "threads": settings.threads,
    }
    weights = {name: tensor.numpy() for name, tensor in progress.kept.items()}
    return TrainedNetwork(settings, vocabulary, extractor, weights, history)


def learning_rate(settings: Settings, done: float) -> float:
    """The rate when this share of the training is done."""
    if settings.schedule == "steps":
        passed = sum(done >= milestone for milestone in _STEP_MILESTONES)
        return settings.learning_rate * _STEP_DECAY**passed
    return settings.learning_rate * min(1 - done, _WARMUP_START + _WARMUP_SLOPE * done)


class _Clock(NamedTuple):
    start: float
    deadline: float

    @property
    def used(self) -> float:
        """The share of the time that is gone; 0 without a limit."""
        return (time.perf_counter() - self.start) / max(self.deadline - self.start, 1e-9)


def _run_epochs(
    network: Network, examples: Examples, held_out: Examples | None, deadline: float, trainer: Trainer
) -> _Progress:
    settings, tuned = network.settings, network.encoder.tuned
    optimizer = LazyAdam(network, settings.clip, settings.weight_decay, tuned, settings.embedding_rate)
    checkpoint = trainer.scratch() / "checkpoint.pt"
    progress = _restore(checkpoint, network, optimizer)
    spent = sum(point["seconds"] for point in progress.curve)  # before a resumed training was stopped
    trainer.charge(spent)
    epochs = settings.epochs
    clock = _Clock(time.perf_counter() - spent, deadline - spent)
    for epoch in range(len(progress.curve), epochs):
        if progress.curve and clock.used >= 1:
            break
        started = time.perf_counter()
        loss = _train_epoch(network, optimizer, examples, epoch, clock, trainer.seed)
        scores = _accuracies(network, held_out) if held_out else {}
        seconds = time.perf_counter() - started
        progress.curve.append({"epoch": epoch + 1, "loss": loss, "seconds": seconds, **scores})
        if _is_as_good(progress, scores, held_out):
            progress.kept = {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}
            progress.kept_epoch = epoch + 1
        _save(checkpoint, network, optimizer, progress)
        development = ", ".join(f"{task} {score:.2f}" for task, score in scores.items())
        seconds_left = min(seconds * (epochs - epoch - 1), clock.deadline - time.perf_counter())
        left = timedelta(seconds=round(max(seconds_left, 0)))
        trainer.progress(f"epoch {epoch + 1}/{epochs}, development {development or 'none'}, {left} left")
    return progress


def _train_epoch(
    network: Network, optimizer: LazyAdam, examples: Examples, epoch: int, clock: _Clock, seed: int
) -> float:
    """One pass over the examples; returns the mean loss. Each epoch has its own seed, so a resumed training equals
    an undisturbed one."""
    settings = network.settings
    device = examples.device
    random = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(random.integers(2**62)))
    if settings.batch_sentences:
        groups = examples.shuffled(settings.batch_sentences, random)
    else:
        groups = examples.by_length(settings.batch_words_for(len(examples.corpus)), random)
    network.train()
    total = torch.zeros((), device=device)
    for step, batch in enumerate(examples.batches(groups)):
        # If time runs out faster than the epochs do, the schedule follows the clock.
        done = max((epoch + step / len(groups)) / settings.epochs, clock.used)
        with torch.autocast(device.type, torch.bfloat16, enabled=hardware.has_fast_bf16(device)):
            losses = network.losses(batch, samples_tags=done < _SAMPLED_SHARE)
        loss = torch.stack(list(losses.values())).sum()
        loss.backward()
        optimizer.step(learning_rate(settings, min(done, 1)))
        total += loss.detach()
        if done >= 1:
            break
    return float(total) / (step + 1)


def _accuracies(network: Network, held_out: Examples) -> dict[str, float]:
    answers = annotate(network, held_out)
    gold = held_out.corpus
    return {
        task.value: accuracy(gold[task], answers[task].answer) for task in TASKS if task in gold and task in answers
    }


def _is_as_good(progress: _Progress, scores: dict[str, float], held_out: Examples | None) -> bool:
    """A later epoch replaces the kept one unless it is a standard error below the best: development
    data is too small to tell closer epochs apart, and later ones are better on average."""
    if not held_out or not scores:
        return True
    score = float(np.mean(list(scores.values())))
    progress.best = max(progress.best, score)
    standard_error = (score * (100 - score) / len(held_out.corpus)) ** 0.5
    return score >= progress.best - standard_error


def _save(path: Path, network: Network, optimizer: LazyAdam, progress: _Progress) -> None:
    states = [part.state_dict() for part in optimizer.optimizers]
    with replacing(path) as file:
        torch.save({"network": network.state_dict(), "optimizers": states, "progress": vars(progress)}, file)
    checksums.seal(path.parent)


def _restore(path: Path, network: Network, optimizer: LazyAdam) -> _Progress:
    if not checksums.is_intact(path.parent):  # there is no checkpoint, or it is damaged
        return _Progress()
    saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(saved["network"])
    for part, state in zip(optimizer.optimizers, saved["optimizers"], strict=True):
        part.load_state_dict(state)
    return _Progress(**saved["progress"])
