"""What the report's sentences call layers, tasks and systems."""

from evalkit.adapters.configuration import description_of
from evalkit.artifacts.manifest import ALL_LAYERS
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.support.wording import listing
from evalkit.training import registry


def layer_name(run: Run, layer: str) -> str:
    """As in "UPOS and features"."""
    pos = run.manifest.pos.upper()
    names = {"pos": pos, "xpos": "XPOS", "joint": f"{pos} with features", "lemma": "lemmas", ALL_LAYERS: "all layers"}
    return names.get(layer, layer)


def task_name(run: Run, task: Task) -> str:
    """The name of the layer that a task predicts."""
    return layer_name(run, task.layer) + (", one by one" if task.by_category else "")


def members_of(run: Run, task: Task, system: str) -> str:
    """As in "crf, tnt and lookup"."""
    return listing([member.rstrip("*") for member in run.manifest.systems[task][system].members])


def system_description(run: Run, task: Task, system: str) -> str:
    """A sentence on what a system is."""
    facts = run.manifest.systems[task][system]
    kind = facts.configuration["system"]
    if facts.is_vote:
        return f"A majority vote of {members_of(run, task, system)}, in which a tie goes to the first."
    if not facts.description and kind in registry.BUILT_IN:  # earlier releases saved none
        return description_of(registry.adapter_type(kind))
    return facts.description or f"The system {kind}."
