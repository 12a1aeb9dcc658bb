"""What a run records of its plan."""

import platform

import numpy as np
from joblib import cpu_count

from evalkit.adapters.composite import members_of, with_members
from evalkit.adapters.configuration import describe, description_of
from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.adapters.external.libraries import Library
from evalkit.adapters.external.tool import Tool
from evalkit.adapters.self_training import SelfTrained
from evalkit.artifacts.gold import Gold
from evalkit.artifacts.manifest import CorpusFacts, EvaluationFacts, FoldFacts, SystemFacts, UnlabelledFacts
from evalkit.contract import Task
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.overlap import repeated_sentences
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.evaluation import Evaluation, Fold
from evalkit.scenario.plan import Plan
from evalkit.scenario.unlabelled import learns_from_text
from evalkit.support.arrays import Array
from evalkit.support.counting import Distributions
from evalkit.support.digests import digest
from evalkit.support.versions import installed_versions
from evalkit.support.wording import listing


def gold_of(evaluation: Evaluation, fold: Fold) -> Gold:
    """A fold's test part as it is scored, with what its training part knew of each word."""
    train, test = fold.train, fold.test
    forms = test.forms.codes_in(train.forms.vocabulary)
    columns = {"form": test.forms}
    usual: dict[str, Column] = {}
    ambiguous: dict[str, Array] = {}
    seen: dict[str, Array] = {}
    for layer in [layer for layer in test.columns if layer != "form"]:
        columns[layer], taught = (evaluation.as_scored(layer, part.get(layer)) for part in (test, train))
        values = Distributions.of(train.forms.codes[taught.annotated], taught.codes[taught.annotated])
        usual[layer] = Column.coded(values.most_frequent(forms, len(taught.vocabulary)), [*taught.vocabulary, MISSING])
        ambiguous[layer] = np.diff(values.offsets)[values.table.rows(forms)] > 1
        seen[layer] = columns[layer].occurs_in(taught)
    words = evaluation.reading.corpus.words_of(fold.sentences)
    files, lines = evaluation.reading.files().take(words), evaluation.reading.lines[words]
    frequency = np.append(train.forms.counts, 0)[forms]
    documents = None if evaluation.documents is None else evaluation.documents[fold.sentences]
    return Gold(columns, test.offsets, files, lines, frequency, usual, ambiguous, seen, documents)


def evaluation_facts(evaluation: Evaluation, gold_keys: list[str]) -> EvaluationFacts:
    """An evaluation as the manifest keeps it. `gold_keys` name the `Gold` of its folds."""
    return EvaluationFacts(
        name=evaluation.name,
        train=evaluation.training_data.name,
        test=evaluation.request.test.name,
        map=evaluation.map_name,
        in_domain=evaluation.in_domain,
        training=evaluation.folds[0].train.digest,
        method=evaluation.method,
        tasks=evaluation.tasks,
        notes=evaluation.notes,
        relabelled=evaluation.relabelled,
        folds=[
            FoldFacts(
                number=fold.number,
                gold=key,
                split=digest([fold.train.digest, fold.test.digest]),
                train_words=len(fold.train),
                test_words=len(fold.test),
            )
            for fold, key in zip(evaluation.folds, gold_keys, strict=True)
        ],
    )


def corpus_facts(plan: Plan) -> list[CorpusFacts]:
    """The files and sizes of each corpus of the plan."""
    datasets = [
        dataset for e in plan.evaluations for dataset in (e.request.train, e.request.development, e.request.test)
    ]
    facts = []
    for named in {corpus.reading.sources: corpus for dataset in datasets for corpus in dataset.corpora}.values():
        corpus = Dataset((named,)).layers(plan.pos)
        facts.append(
            CorpusFacts(
                name=named.name,
                files=[str(source.path) for source in named.reading.sources],
                digest=corpus.digest,
                documents=named.reading.n_documents,
                sentences=corpus.n_sentences,
                words=len(corpus),
                types={name: len(set(column.vocabulary) - {MISSING}) for name, column in corpus.columns.items()},
                missing={name: int((~column.annotated).sum()) for name, column in corpus.columns.items()},
            )
        )
    return facts


def unlabelled_facts(plan: Plan) -> UnlabelledFacts | None:
    """None unless a system learns from such text."""
    systems = (system for able in plan.systems.values() for system in able.values())
    if not plan.unlabelled or not any(map(learns_from_text, systems)):
        return None
    text = plan.unlabelled.forms
    test = Corpus.join([fold.test.only() for evaluation in plan.evaluations for fold in evaluation.folds])
    overlaps_test = bool(repeated_sentences(test, [text]).any())
    return UnlabelledFacts(digest=text.digest, words=len(text), overlaps_test=overlaps_test)


def system_facts(plan: Plan, task: Task, name: str) -> SystemFacts:
    """A system's options and members for one task, with what the report should say of it."""
    systems, remarks = plan.systems[task], []
    adapter = systems[name]
    train = next(one.folds[0].train for one in plan.evaluations if task in one.tasks)
    if task.by_category and as_trained(adapter, task, train).capabilities.is_network:
        remarks.append("answers with its per-category heads, not with one network per category")
    if not adapter.capabilities.is_trained_here:
        remarks.append("was trained elsewhere: it is not timed, and evalkit cannot know what it was trained on")
    programs = [one for one in with_members(adapter) if isinstance(one, Tool | Library)]
    remarks += [f"runs {version}" for program in programs if (version := program.installed_version())]
    for library in programs:
        if isinstance(library, Library) and (limits := listing(library.limits())):
            remarks.append(f"may fall short of its best: {limits} can cut {library.title}'s recommended training short")
    names = [next((other for other in systems if systems[other] == one), f"{one.name}*") for one in members_of(adapter)]
    description = description_of(type(adapter))
    if isinstance(adapter, SelfTrained):
        description = f"{description_of(type(adapter.of))} It has learned from the unlabelled text too."
    return SystemFacts(
        configuration=describe(adapter),
        members=names,
        is_vote=adapter.capabilities.is_vote,
        has_network=any(one.capabilities.is_network for one in with_members(adapter)),
        remarks=remarks,
        baselines=plan.baselines[task].get(name, {}),
        description=description,
    )


def machine() -> dict[str, str]:
    """The platform, and the versions of the libraries that results depend on."""
    versions = installed_versions("evalkit", "numpy", "numba", "torch")
    return {"system": platform.platform(), "cores": str(cpu_count())} | versions
