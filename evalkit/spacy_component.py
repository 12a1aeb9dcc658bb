"""A saved model as a component of a spaCy pipeline: `nlp.add_pipe("evalkit", config={"model": PATH})`.

spaCy imports this module through its entry point for every pipeline, also those without evalkit. So the rest of evalkit
is imported only when the component is used.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Self
from unicodedata import normalize

from spacy.language import Language
from spacy.parts_of_speech import IDS as POS_TAGS
from spacy.tokens import Doc, Token
from spacy.util import minibatch

import evalkit
from evalkit.support.devices import Device

_MOST_CACHED_TAGS = 2**15
_HEADS = ("VERB", "NOUN", "PROPN", "ADJ", "NUM", "ADV", "AUX")  # the likeliest to govern a token's other words


class Component:
    """Fills each token's lemma, POS, tag and morphology, as far as the model predicts them."""

    def __init__(self, path: str | None, device: Device) -> None:
        self._path, self._device = Path(path).expanduser().absolute() if path else None, device

    @cached_property
    def saved_model(self) -> "evalkit.SavedModel":
        """It is opened on first use, since a pipeline that is loaded from disk brings its own copy. Assign a model
        that needs trust or plug-ins: a pipeline's configuration may come from anyone, and so grants neither.

        The name `model` is taken: spaCy reads that attribute of any component, and expects a Thinc network."""
        if not self._path:
            raise evalkit.InputError('the component has no model. Add it with config={"model": PATH}.')
        return evalkit.SavedModel.open(self._path, device=self._device)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """The model gets so many documents at a time."""
        for batch in minibatch(docs, batch_size):
            self._annotate(batch)
            yield from batch

    def to_disk(self, path: Path | str, *, exclude: Collection[str] = ()) -> None:
        self.saved_model.copy_to(Path(path))

    def from_disk(self, path: Path | str, *, exclude: Collection[str] = ()) -> Self:
        self._path = Path(path).absolute()
        self.saved_model = evalkit.SavedModel.open(self._path, device=self._device)
        return self

    def _annotate(self, docs: list[Doc]) -> None:
        from evalkit.corpora.corpus import Corpus

        fields = self.saved_model.fields
        for token in (token for doc in docs for token in doc if token.is_space):
            _mark_as_space(token, fields)
        sentences = [words for doc in docs for words in _sentences(doc) if words]
        if not sentences:
            return
        # A token that was merged from several may hold a line break.
        forms = [[normalize("NFC", " ".join(token.text.split())) for token in words] for words in sentences]
        tokens = list(chain.from_iterable(sentences))
        multiwords = self.saved_model.tokenizer.split_multiwords(forms)
        words = [multiwords.get(index) or [form] for index, form in enumerate(chain.from_iterable(forms))]
        bounds = pairwise(accumulate(map(len, sentences), initial=0))
        text = Corpus.of([list(chain.from_iterable(words[start:end])) for start, end in bounds])
        spans = list(pairwise(accumulate(map(len, words), initial=0)))
        for name, column in self.saved_model.annotate(text, with_confidence=False).fields.items():
            values = column.strings()
            for token, (start, end) in zip(tokens, spans, strict=True):
                value = values[start] if end - start == 1 else _merged(name, values[start:end])
                _fill(token, name, value, has_xpos="xpos" in fields)


@Language.factory(
    "evalkit",
    default_config={"model": None, "device": "auto"},
    assigns=["token.lemma", "token.pos", "token.tag", "token.morph"],
)
def make_component(nlp: Language, name: str, model: str | None, device: Device) -> Component:
    """`model` is the path of a saved model, and `device` is where its networks run."""
    return Component(model, device)


def _sentences(doc: Doc) -> Iterator[list[Token]]:
    """The words of each sentence. Where none are marked, they end at final punctuation and at empty lines."""
    from evalkit.corpora.formats.sentence_ends import ends_before
    from evalkit.corpora.sentence import Sentence

    if doc.has_annotation("SENT_START"):
        yield from ([token for token in sentence if not token.is_space] for sentence in doc.sents)
        return
    tokens: list[Token] = []
    sentence = Sentence()
    for token in doc:
        if token.text.count("\n") > 1 if token.is_space else ends_before(sentence, token.text):
            yield tokens
            tokens, sentence = [], Sentence()
        if not token.is_space:
            tokens.append(token)
            sentence.words.append((token.text,))
    yield tokens


def _merged(field: str, values: list[str]) -> str:
    """One value for the words of a multiword token, as `spacy convert --merge-subtokens` would give it."""
    if field == "upos":
        return next((tag for tag in _HEADS if tag in values), values[0])
    return {"lemma": " ", "xpos": "_", "feats": "|"}[field].join(value for value in values if value != "_") or "_"


def _fill(token: Token, field: str, value: str, *, has_xpos: bool) -> None:
    """spaCy takes only UD's tags as a POS. Without an XPOS, the tag repeats the UPOS, as after `spacy convert`."""
    if field == "lemma":
        token.lemma_ = token.text if value == "_" else value
    elif field == "feats":
        token.set_morph(_as_morphology(value))
    else:
        if field == "upos":
            token.pos_ = value if value in POS_TAGS else ""
        if field == "xpos" or not has_xpos:
            token.tag_ = "" if value == "_" else value


def _mark_as_space(token: Token, fields: Collection[str]) -> None:
    """As spaCy's own pipelines do."""
    if "lemma" in fields:
        token.lemma_ = token.text
    if "upos" in fields:
        token.pos_ = "SPACE"
    if "upos" in fields or "xpos" in fields:
        token.tag_ = "_SP"
    if "feats" in fields:
        token.set_morph("_")


@lru_cache(_MOST_CACHED_TAGS)
def _as_morphology(features: str) -> str:
    """spaCy wants each category once, with one `=`. A feature without a value gets `Yes`."""
    from evalkit.corpora.tags import split_features

    values: dict[str, set[str]] = {}
    for feature in split_features(features):
        category, _, value = feature.partition("=")
        values.setdefault(category, set()).update((value.replace("=", ":") or "Yes").split(","))
    return "|".join(f"{category}={','.join(sorted(its_values))}" for category, its_values in values.items()) or "_"
