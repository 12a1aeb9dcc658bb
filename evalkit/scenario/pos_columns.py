"""Which POS column is scored, and whether the models predict the other one too."""

from collections.abc import Sequence

from evalkit.corpora.maps import TagMap
from evalkit.corpora.schemes import share_of_known_tags
from evalkit.scenario.datasets import Dataset, NamedCorpus
from evalkit.support.errors import InputError


def choose_pos(wanted: str | None, corpora: Dataset, maps: Sequence[TagMap]) -> str:
    """UPOS where every corpus has it, else XPOS; but a map that is written for one of them decides."""
    maps = [*maps, *(tag_map for corpus in corpora.corpora for tag_map in corpus.maps)]
    pos = wanted or next((tag_map.layer for tag_map in maps if tag_map.layer), None)
    pos = pos or ("upos" if corpora.has_column("upos") else "xpos")
    for tag_map in maps:
        if tag_map.layer not in (None, pos) and tag_map.pos:
            raise InputError(
                f"the map {tag_map.name} renames {tag_map.layer} tags, not {pos}. Change --pos or the map."
            )
    return pos


def can_add_xpos(pos: str, training_data: Dataset, notes: list[str]) -> bool:
    """Whether a model for this POS column can learn the XPOS beside it. If there is some that it cannot learn, `notes`
    gets the reason."""
    corpora = training_data.corpora
    if (
        pos != "upos"
        or not training_data.has_column("upos")
        or all("xpos" not in one.reading.corpus for one in corpora)
    ):
        return False
    obstacle = next(filter(None, (_obstacle(corpus, corpora[0]) for corpus in corpora)), None)
    if obstacle:
        notes.append(f"The models predict UPOS and no XPOS, since {obstacle}.")
    return not obstacle


def _obstacle(corpus: NamedCorpus, first: NamedCorpus) -> str | None:
    words = corpus.reading.corpus
    if any(finding.spoils and finding.field == "xpos" for finding in corpus.findings):
        return f"the XPOS column of {corpus.name} holds a placeholder or IDs"
    if words.get("xpos").annotated[words["upos"].annotated].mean() < 0.5:
        return f"most words of {corpus.name} have none"
    if share_of_known_tags(first.reading.corpus["xpos"], words["xpos"]) < 0.5:
        return f"{first.name} and {corpus.name} have unrelated XPOS tagsets"
    return None
