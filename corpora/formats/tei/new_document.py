"""Writes a new TEI document from a file in any format."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from evalkit.corpora.files import stem_of
from evalkit.corpora.formats.base import Annotated, as_text
from evalkit.corpora.formats.tei.attributes import attributes_for, escaped, spelled
from evalkit.corpora.formats.tei.elements import NAMESPACE
from evalkit.corpora.formats.tei.tokenizing import element_for
from evalkit.corpora.sentence import CHECK, FIELDS, SOURCE, Sentence

_START = """\
<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="{namespace}">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>{title}</title></titleStmt>
      <publicationStmt><p>Unpublished.</p></publicationStmt>
      <sourceDesc><p>Converted and automatically annotated with evalkit.</p></sourceDesc>
    </fileDesc>
  </teiHeader>
  <text>
    <body>
      <div type="document">
        <p>
"""
_NEXT_PARAGRAPH = """\
        </p>
        <p>
"""
_NEXT_DOCUMENT = """\
        </p>
      </div>
      <div type="document">
        <p>
"""
_END = """\
        </p>
      </div>
    </body>
  </text>
</TEI>
"""


def write(annotated: Annotated, stream: IO[bytes]) -> None:
    """A `div` for each document, a `p` for each paragraph, and an `s` on each line."""
    path, pos_field = annotated.path, None
    title = "".join(filter(str.isprintable, stem_of(path)))
    with as_text(stream) as output:
        output.write(_START.format(namespace=NAMESPACE, title=escaped(title, path, 1)))
        for number, (sentence, columns) in enumerate(annotated.in_full()):
            if number and (sentence.opens_document or sentence.opens_paragraph):
                output.write(_NEXT_DOCUMENT if sentence.opens_document else _NEXT_PARAGRAPH)
            # The first tags settle what `pos` holds in the whole document.
            pos_field = pos_field or next((name for name in ("upos", "xpos") if set(columns[name]) - {"_", ""}), None)
            tokens = "".join(_tokens(sentence, columns, pos_field or "upos", path))
            source = spelled({"n": columns[SOURCE][0]}, path, 1) if SOURCE in columns else ""
            output.write(f"          <s{source}>{tokens.removesuffix(' ')}</s>\n")
        output.write(_END)


def _tokens(sentence: Sentence, columns: Mapping[str, Sequence[str]], pos_field: str, path: Path) -> Iterator[str]:
    """Each with the space after it. `join` says the same, and survives an editor that indents the file anew."""

    def annotation(word: int) -> str:
        fields = {name: columns[name][word] for name in FIELDS[1:]}
        attributes = attributes_for(columns["form"][word], fields, pos_field)
        if CHECK in columns and columns[CHECK][word] != "_":
            attributes["cert"] = "low"
        return spelled(attributes, path, sentence.lines[word])

    for form, first, n_words in sentence.tokens():
        line = sentence.lines[first]
        join, space = (' join="right"', "") if sentence.spaces_after.get(first) == "" else ("", " ")
        if n_words == 1:
            name = element_for(form)
            yield f"<{name}{annotation(first)}{join}>{escaped(form, path, line)}</{name}>{space}"
        else:
            words = range(first, first + n_words)
            inner = "".join(
                f'<w norm="{escaped(columns["form"][word], path, line)}"{annotation(word)}/>' for word in words
            )
            yield f"<w{join}>{escaped(form, path, line)}{inner}</w>{space}"
