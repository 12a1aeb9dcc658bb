"""Which POS column is scored, and whether the models predict the other one too."""

from collections.abc import Sequence

from evalkit.adapters.composite import with_members
from evalkit.adapters.configuration import is_built_in
from evalkit.contract import Adapter, Task
from evalkit.corpora.maps import TagMap
from evalkit.corpora.schemes import share_of_known_tags
from evalkit.scenario.datasets import Dataset, NamedCorpus
from evalkit.support.errors import InputError
from evalkit.support.wording import counted


def choose_pos(wanted: str | None, corpora: Dataset, maps: Sequence[TagMap]) -> str:
    """UPOS where every tagged corpus has it, else XPOS; but a map that is written for one of them decides."""
    maps = [*maps, *(tag_map for corpus in corpora.corpora for tag_map in corpus.maps)]
    pos = wanted or next((tag_map.layer for tag_map in maps if tag_map.layer), None)
    pos = pos or ("upos" if corpora.tagged.has_column("upos") else "xpos")
    for tag_map in maps:
        if tag_map.layer not in (None, pos) and tag_map.pos:
            raise InputError(
                f"the map {tag_map.name} renames {tag_map.layer} tags, not {pos}. Change --pos or the map."
            )
    return pos


def can_carry_xpos(system: Adapter, task: Task) -> bool:
    """Whether a system's tags for this task can have the XPOS in them. For `pos` they must become joint tags, which a
    plug-in that was asked for POS tags may not expect."""
    if task == Task.POS:
        return system.can(Task.JOINT) and all(map(is_built_in, with_members(system)))
    return task == Task.JOINT


def can_add_xpos(pos: str, training_data: Dataset, notes: list[str]) -> bool:
    """Whether a model for this POS column can learn the XPOS beside it. `notes` gets the reason if there is
    some that it cannot learn, and the number of any gaps."""
    corpora = training_data.tagged.corpora
    if (
        pos != "upos"
        or not training_data.tagged.has_column("upos")
        or all("xpos" not in one.reading.corpus for one in corpora)
    ):
        return False
    obstacle = next(filter(None, (_obstacle(corpus, corpora[0]) for corpus in corpora)), None)
    if obstacle:
        notes.append(f"The models predict UPOS and no XPOS, since {obstacle}.")
    elif gaps := sum(_words_without_xpos(corpus) for corpus in corpora):
        notes.append(
            f"Without an XPOS: {counted(gaps, 'word')}. For training, each gets the one that is usual for such words."
        )
    return not obstacle


def _words_without_xpos(corpus: NamedCorpus) -> int:
    words = corpus.reading.corpus
    return int((words["upos"].annotated & ~words.get("xpos").annotated).sum())


def _obstacle(corpus: NamedCorpus, first: NamedCorpus) -> str | None:
    words = corpus.reading.corpus
    if any(finding.spoils and finding.field == "xpos" for finding in corpus.findings):
        return f"the XPOS column of {corpus.name} holds a placeholder or IDs"
    if 2 * _words_without_xpos(corpus) > words["upos"].annotated.sum():
        return f"most words of {corpus.name} have none"
    if share_of_known_tags(first.reading.corpus["xpos"], words["xpos"]) < 0.5:
        return f"{first.name} and {corpus.name} have unrelated XPOS tagsets"
    return None
