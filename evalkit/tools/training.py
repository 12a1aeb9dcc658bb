"""Trains one system on all of a corpus, and saves it."""

from collections.abc import Callable
from pathlib import Path

from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.artifacts import saved_model
from evalkit.artifacts.saved_model import SavedModel
from evalkit.contract import LAYER, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import with_categories
from evalkit.scenario.datasets import CorpusLoader, refuse_shared_files
from evalkit.scenario.folds import features_asked
from evalkit.scenario.lexicon_filter import LexiconFilter
from evalkit.scenario.plan import choose_pos
from evalkit.scenario.schema import DEFAULT_TASKS, Scenario
from evalkit.support.errors import InputError, blaming
from evalkit.support.wording import listing
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer


def train(system: str, scenario: Scenario, out: Path, calibrate: bool, progress: Callable[[str], None]) -> SavedModel:
    """The scenario gives the data (that of its first evaluation), the system's options and the maps."""
    others = [scenario.system(name) for name in (*registry.load_plugins(scenario.plugin_files), *scenario.options)]
    adapter = scenario.system(system)
    saved_model.claim(out)
    loader, settings = CorpusLoader(scenario), scenario.each_evaluation()[0]
    side = loader.side([*settings.corpus, *settings.train], "train")
    if not side:
        raise InputError("no training data. Give --train.")
    development, maps = loader.side(settings.development, "dev"), loader.maps(settings.map)
    refuse_shared_files(side, development)
    for file in side.files:
        progress(f"train: {file}")
    pos = choose_pos(scenario.pos, side, maps)
    features = features_asked(settings.features, side, pos, maps)
    corpus = with_categories(side.layers(pos, maps), features)
    if development:
        held_out = with_categories(development.layers(pos, maps), features)
        corpus = Corpus(corpus.columns, corpus.offsets, development=held_out)

    wanted = settings.tasks or DEFAULT_TASKS
    tasks = [task for task in wanted if adapter.can(task) and LAYER[task] in corpus]
    if not tasks:
        layers = ", ".join(name for name in side.reading().corpus.columns if name != "form") or "no annotation"
        raise InputError(
            f"{system} does {', '.join(adapter.tasks)}; asked for are {', '.join(wanted)} with {pos.upper()}; "
            f"the corpus has {layers}. Choose other --tasks or --pos, or another system."
        )
    trainer = StoreTrainer(Store.default(), scenario.seed, progress)
    keys: dict[Task, str] = {}
    tasks, shield = (
        saved_model.needed_for_tagging(tasks),
        LexiconFilter([corpus, *filter(None, [corpus.development])], []),
    )
    settled = {task: shield(adapter.in_run(task, tasks, others)) for task in tasks}
    for note in shield.notes:
        progress(note)
    progress(f"Training {system} for {listing(tasks)} on {len(corpus):,} words")
    for task, own in settled.items():
        with blaming(system):
            keys[task] = trainer.fit(Calibrated(own) if calibrate else own, task, corpus)
    model = SavedModel(out, system, pos, keys, corpus.forms.vocabulary, is_trusted=True)
    model.save(trainer)
    return model
