"""What was run: the corpora, the systems and their costs, and the signature."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.wording import counted, listing

_MOST_CURVES = 6


def corpora(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    names = {"form": "forms", "pos": "POS tags", "joint": "joint tags", "lemma": "lemmas"}
    rows = [
        {"corpus": corpus.name, **corpus.model_dump(include={"documents", "sentences", "words"})}
        | {name: corpus.types.get(layer) for layer, name in names.items()}
        | {
            "no POS": corpus.missing.get("pos", corpus.words),
            "no lemma": corpus.missing.get("lemma", corpus.words),
        }
        for corpus in run.manifest.corpora
    ]
    caption = (
        f"The corpora: sizes, distinct values, and words that are not annotated. POS is {run.manifest.pos.upper()}."
    )
    yield Table("corpora", caption, pd.DataFrame(rows).astype(dict.fromkeys(names.values(), "Int64")))
    for evaluation in run.manifest.evaluations:
        train, test = (
            sum(getattr(fold, size) for fold in evaluation.folds) // len(evaluation.folds)
            for size in ("train_words", "test_words")
        )
        sizes = f"{train:,} training words and {test:,} test words" + " a fold" * (len(evaluation.folds) > 1)
        yield Paragraph(f"{evaluation.name}: {evaluation.method}; {sizes}.")
        yield from (Paragraph(note.replace("`", ""), is_warning=True) for note in evaluation.notes)
    yield from (Paragraph(note.replace("`", ""), is_warning=True) for note in run.manifest.notes)


def costs(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    yield Paragraph(
        "Times are means over the folds, without compilation. A system made of others pays for its members, and a "
        "model that serves several tasks shows its whole time in each. Memory "
        "is the peak of the process that trained it."
    )
    names = {
        "train_seconds": "train, s", "load_seconds": "load, s", "tag_seconds": "tag, s",
        "peak_megabytes": "memory, MB", "model_megabytes": "model, MB",
    }  # fmt: skip
    for index, (name, rows) in enumerate(run.summary.groupby("evaluation", sort=False), 1):
        frame = rows.assign(peak_megabytes=rows["peak_megabytes"].round().astype("Int64"))
        frame = frame[["task", "system", *names]].rename(columns=names)
        yield Table(f"costs-{index}", f"Costs: {name}.", frame, groups=1, is_detail=index > 1)
    yield from _networks(comparisons)


def _networks(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    firsts = [
        (f"{system} for {c.evaluation.name}", folds[0]) for c in comparisons for system, folds in c.outcomes.items()
    ]
    networks = {outcome.model: (name, outcome.details) for name, outcome in firsts if outcome.details.curve}
    panels: dict[str, dict[str, list[float]]] = {}
    for name, details in networks.values():
        layers = listing(
            [{"pos": "POS tags", "joint": "features", "lemma": "lemmas"}[layer] for layer in details.layers]
        )
        curves = {
            task: [getattr(point, task) for point in details.curve]
            for task in ("pos", "joint", "lemma")
            if getattr(details.curve[0], task) is not None
        }
        name += f" ({sum(other.startswith(name) for other in panels) + 1})" * (name in panels)
        machine = f"{details.device}, {details.precision}, {counted(details.threads, 'thread')}"
        yield Paragraph(
            f"{name}: learned from {layers} ({machine}). Epoch {details.epoch} of {len(details.curve)} was kept, "
            f"by {details.development_words:,} development words."
        )
        if curves and len(panels) < _MOST_CURVES:
            panels[name] = curves
    if panels:
        yield Figure(
            "learning-curves",
            "Learning curves of the networks, on the first fold.",
            figures.learning_curves(panels),
        )


def signature(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    manifest = run.manifest
    yield Paragraph(f"To repeat every figure: evalkit run --scenario {run.folder / manifest.scenario_file}")
    facts = [("seed", str(manifest.seed)), ("POS column", manifest.pos), *manifest.machine.items()]
    for corpus in manifest.corpora:
        files = ", ".join(corpus.files[:5]) + f" and {len(corpus.files) - 5} more" * (len(corpus.files) > 5)
        facts.append((f"corpus {corpus.name}", f"hash {corpus.digest[:16]}: {files}"))
    for evaluation in manifest.evaluations:
        facts.append(
            (
                f"split {evaluation.name}",
                f"{evaluation.method}; hashes {' '.join(f.split[:8] for f in evaluation.folds)}",
            )
        )
    yield Table("signature", "Data, splits, versions and machine.", pd.DataFrame(facts, columns=["what", "value"]))
    tasks: dict[tuple[str, str], list[str]] = {}
    for task, systems in manifest.systems.items():
        for name, system in systems.items():
            members = iter(system.members)
            options = ", ".join(f"{key} = {_option(value, members)}" for key, value in system.configuration.items())
            tasks.setdefault((name, options), []).append(task)
    rows = sorted((name, ", ".join(own), options) for (name, options), own in tasks.items())
    yield Table(
        "options",
        "Every system's options.",
        pd.DataFrame(rows, columns=["system", "tasks", "options"]),
        groups=1,
    )


def _option(value: object, members: Iterator[str]) -> str:
    """A member goes by its name in the run, where it has one."""
    if isinstance(value, list):
        return f"[{', '.join(_option(item, members) for item in value)}]"
    if isinstance(value, dict):
        own = ", ".join(f"{key} = {_option(item, iter(()))}" for key, item in value.items())
        name = next(members, "")
        return name if name and not name.endswith("*") else f"{{{own}}}"
    return json.dumps(value, ensure_ascii=False)
