"""The one model that has every layer: how good it is on gold tokens, and from running text."""

import shlex
from collections.abc import Iterator, Sequence

from evalkit.artifacts.manifest import ALL_LAYERS, OneModel
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.reports.blocks import Block, Card, Command, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.wording import listing

TITLE = "The best model, layer by layer"
_FIELDS = {"upos": "UPOS", "xpos": "XPOS", "feats": "features", "lemma": "lemmas"}


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The model's scores, and what its own tokenization costs."""
    model, pos = run.manifest.one_model, run.manifest.pos.upper()
    if not model:
        return
    names = {"pos": pos, "xpos": "XPOS", "joint": f"{pos} and features", "lemma": "lemmas", ALL_LAYERS: "all layers"}
    frame = run.best_model.replace({"layer": names})
    frame = frame.rename(columns={"gold_tokens": "gold tokens", "running_text": "running text"})
    caption = f"{model.path} on {_test_part(run, model)}: the accuracy on gold tokens"
    if Task.JOINT in model.systems and Task.POS in run.best:
        yield Paragraph("Its POS tags are those of its joint tags, so their score differs from that of the task pos.")
    if model.from_text:
        yield Table("best-model", f"{caption}, and the F1 when it has to split the text itself.", frame)
    else:
        yield Table("best-model", f"{caption}.", frame.drop(columns="running text"))
        yield Paragraph("It was not tested on running text, where errors of its tokenizer will lower these figures.")


def recommendation(run: Run, model: OneModel) -> Card:
    """Its card on the first screen."""
    together, systems = model.on_gold_tokens[ALL_LAYERS], " and ".join(dict.fromkeys(model.systems.values()))
    sentences = [f"It splits running text, and gives {listing([_FIELDS[name] for name in model.fields])}."]
    if together.gold:
        sentences.append(
            f"On {_test_part(run, model)}, {together.recall:.2f}% of the words are right in all the scored layers."
        )
    if together.gold and model.from_text:
        sentences.append(f"From running text the F1 is {model.from_text[ALL_LAYERS].f1:.2f}.")
    commands = [shlex.join(["evalkit", "tag", str(run.folder / model.path), "TEXT"])]
    if model.to_train:
        scenario = str(run.folder / "train-best.toml")
        commands.append(shlex.join(["evalkit", "train", model.to_train, "--scenario", scenario, "--out", "MODEL"]))
    headline = f"{systems}: {together.recall:.2f}%" if together.gold else systems
    labelled = list(map(Command, ["Annotate a text:", "Train it:"], commands))
    return Card("One model for everything", headline, sentences, labelled)


def _test_part(run: Run, model: OneModel) -> str:
    evaluation = run.manifest.evaluations[model.evaluation]
    return f"the first fold of {evaluation.name}" if len(evaluation.folds) > 1 else evaluation.name
