"""Scenarios that a run leaves behind: one to repeat it, and one to train each winner on all the data."""

from typing import Any

import tomli_w

from evalkit.contract import Task
from evalkit.scenario.evaluation import Evaluation
from evalkit.scenario.plan import Plan


def to_repeat(plan: Plan) -> str:
    return tomli_w.dumps(_settled(plan))


def to_train(plan: Plan, evaluation: Evaluation, task: Task, system: str) -> str:
    shared = {key: value for key, value in _settled(plan).items() if key in _SHARED}
    own = evaluation.request.settings.model_dump(
        include={"corpus", "train", "development", "features", "map"}, exclude_defaults=True
    )
    options = {system: _without_none(plan.systems[task][system].describe())}
    return tomli_w.dumps(shared | own | {"tasks": [task], "options": options})


_SHARED = ("folder", "pos", "seed", "format", "columns", "encoding", "corpora", "maps", "plugins")


def _settled(plan: Plan) -> dict[str, Any]:
    scenario = plan.scenario.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return scenario | {
        "title": plan.title,
        "folder": str(plan.scenario.folder.absolute()),
        "pos": plan.pos,
        "systems": plan.names,
    }


def _without_none(value: Any) -> Any:
    """TOML has no None. An option that can be None takes false for it."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items()}
    return [_without_none(item) for item in value] if isinstance(value, list) else False if value is None else value
