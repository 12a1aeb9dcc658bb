import csv
import gzip
import io
import re
import unicodedata

import pytest
from helpers import conllu, contents, load, read_in_small_batches, write
from hypothesis import given
from hypothesis import strategies as st

from evalkit import InputError
from evalkit.corpora import files
from evalkit.corpora.corpus import MISSING
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.conll import CONLL09, CONLLU
from evalkit.corpora.formats.text import RunningText
from evalkit.corpora.reading import CONTINUED, read
from evalkit.tokenizer import Tokenizer

SENTENCES = [
    [("Häuser", "Haus", "NOUN", "NN", "Case=Nom|Number=Plur"), ("stehen", "stehen", "VERB", "VVFIN", "_")],
    [
        ("Sie", "sie", "PRON", "PPER", "Case=Nom"),
        ("fallen", "fallen", "VERB", "VVFIN", "_"),
        (".", "--", "PUNCT", "$.", "_"),
    ],
]
CLEAN = conllu(*SENTENCES)
AWKWARD = ["#", "_", '"', "NA", "null", "007", "New York", "a\u2028b", ",", ";", "<", "=1+1", "a|b"]


def expected(*names):
    fields = ["form", "lemma", "upos", "xpos", "feats"]
    return {name: [[word[fields.index(name)] for word in words] for words in SENTENCES] for name in names}


EVERYTHING = expected("form", "lemma", "upos", "xpos", "feats")


def rows(pattern, between="\n"):
    return between.join(
        "".join(pattern.format(*w, n=n, s=s) + "\n" for n, w in enumerate(words, 1))
        for s, words in enumerate(SENTENCES, 1)
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\ufeff# a\n" + conllu(SENTENCES[0]) + "\ufeff" + conllu(SENTENCES[1]),
        CLEAN.rstrip("\n"),
        CLEAN.replace("\n\n", "\n\n\n\n"),
        CLEAN.replace("\n\n", "\n \t \n"),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("_\n", "_\t\t\n"),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", " "),
        CLEAN.replace("Case=Nom|Number=Plur", "Number=Plur|Case=Nom"),
        CLEAN.replace("2\tfallen", "7\tfallen"),
        CLEAN.replace("1\tSie", "1-2\tSiefallen" + "\t_" * 8 + "\n1\tSie").replace(
            "3\t.", "2.1\te" + "\t_" * 8 + "\n3\t."
        ),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_conllu_as_people_save_it(text):
    assert contents(load(write("a.conllu", text))) == EVERYTHING


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        (
            "a.conllup",
            "# global.columns = ID FORM XPOS LEMMA X:Y\n" + rows("{n}\t{0}\t{3}\t{1}\tx\ty"),
            "form lemma xpos",
        ),
        ("a.conll", rows("{n}\t{0}\t{1}\tN\t{3}\t{4}\t0\tx\t_\t_"), "form lemma xpos feats"),
        ("a.conll09", rows("{s}_{n}\t{0}\t{1}\t_\t{3}\t_\t{4}\t_\t0\t_\tx\t_\t_\t_\t_"), "form lemma xpos feats"),
        ("a.txt", rows("{0}\t{1}\t{3}"), "form lemma xpos"),
        ("a.txt", rows("{0}\t{3}\t{1}"), "form lemma xpos"),
        ("a.txt", rows("{0} {2}"), "form upos"),
        ("a.vrt", "<text>\n<s>\n" + rows("{0}\t{3}", "</s>\n<s n='2'>\n") + "</s>\n</text>\n", "form xpos"),
        ("a.tsv", "Word\tPOS\tLEMMA\n" + rows("{0}\t{2}\t{1}"), "form lemma upos"),
        ("a.csv", "My corpus;;\n;;\nToken;Tag;Lemma\n" + rows("{0};{3};{1}", ";;\n"), "form lemma xpos"),
        ("a.csv", "sent_id,form,xpos,note\n" + rows('{s},{0},{3},"a\nb"\n', ""), "form xpos"),
        ("a.csv", '"id","form","xpos","feats"\n' + rows('"{n}","{0}","{3}","{4}"', ""), "form xpos feats"),
        ("a.txt", "Häuser/NN stehen/VVFIN\nSie/PPER fallen/VVFIN ./$.\n", "form xpos"),
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()])
def test_formats_are_recognised(name, text, fields, saved):
    assert contents(load(write(name, saved(text)))) == expected(*fields.split())
    assert contents(load(write(name + ".gz", gzip.compress(saved(text))))) == expected(*fields.split())


@pytest.mark.parametrize(
    "text",
    [
        "id,form,xpos\n" + rows("{n}.0,{0},{3}", ",,\n"),
        "id,form,xpos\n" + rows("{s},{0},{3}", ""),
        "id,form,xpos\n" + rows("{s}.{n},{0},{3}", ""),
        "id,form,xpos\n" + rows("{s}-{n},{0},{3}", ""),
        "sentence,form,xpos\n" + rows("#{s},{0},{3}", ""),
        "Number,Word,Tag\n" + rows("{n},{0},{3}", ""),
        "sentence, form, xpos\n" + rows('{s}, "{0}", {3}', ""),
        rows("{s}-{n}\t{0}\t{3}", ""),
    ],
)
def test_no_row_or_column_changes_its_kind(text):
    assert contents(load(write("a.csv", text))) == expected("form", "xpos")


@pytest.mark.parametrize(
    "cell", ["Case=Nom Number=Plur", "Number=Plur;Case=Nom", "Case=Nom, Number=Plur", "Case=Nom | Number=Plur"]
)
def test_features_as_people_separate_them(cell):
    text = conllu([("a", "_", "X", "_", cell), ("b", "_", "X", "_", "-"), ("c", "_", "X", "_", "Case=Nom,Acc")])
    assert load(write("a.conllu", text)).sentences("feats") == [["Case=Nom|Number=Plur", "_", "Case=Acc,Nom"]]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            "A first line.\nLeaves differ in size, form, number, and colour.\nThey fall, mostly, if, cold.\n",
            "running text",
        ),
        ("The, word, tag\nis what they say about it.\nAnd then they leave the room.\n", "running text"),
        ("Il vient. Il part ?\n", "running text"),
        ("Il vient ; il part !\nOui ?\n", "running text"),
        ("Il vient .\nIl part ?\n", "tokenized text"),
        ("The DT\ncat NN cat\nsat VBD\ndown RB down\n", "vertical"),
        ("the dt\ncat nn\n" * 12, "vertical"),
        ("<p>\n<s>\nta\tDET\n</s>\n</p>\n", "CWB vertical"),
    ],
)
def test_prose_and_tables_are_told_apart(text, kind):
    assert Source.of(write("a.txt", text), allow_text=True).format.name == kind


@pytest.mark.parametrize(
    "text", ["Ta DT B-NP\nblorn NN I-NP\n. . O\n", "1\tIn the beginning was it.\n2\tAnd so it went on.\n"]
)
def test_a_doubtful_table_is_shown_and_never_tagged_as_something_else(text):
    with pytest.raises(InputError, match=re.escape(text.splitlines()[0])):
        Source.of(write("a.txt", text), allow_text=True)


def test_columns_apply_to_a_vertical_file_that_ends_in_xml():
    path = write("a.xml", "<text>\n<s>\nta\tDT\tAT0\n</s>\n</text>\n")
    assert contents(load(path, columns="form,_,xpos")) == {"form": [["ta"]], "xpos": [["AT0"]]}


def test_categories_may_be_columns():
    corpus = load(write("a.csv", "word,tag,Number,Case\nHäuser,NN,Plur,Nom\nund,KON,,\n"))
    assert corpus.sentences("feats") == [["Case=Nom|Number=Plur", "_"]]


@pytest.mark.parametrize("kind", ["conllu", "raw tsv", "excel", "excel-tab", "vertical"])
def test_awkward_words_stay_those_strings(kind):
    table = io.StringIO()
    if kind.startswith("excel"):
        csv.writer(table, kind).writerows([["form", "lemma", "xpos"], *([word, word, "X1"] for word in AWKWARD)])
    body = "".join(f"{word}\t{word}\tX1\n" for word in AWKWARD)
    texts = {
        "conllu": conllu([(word, word, "_", "X1") for word in AWKWARD]),
        "raw tsv": "form\tlemma\txpos\n" + body,
        "vertical": body,
    }
    corpus = load(write("a.txt", texts.get(kind, table.getvalue())))
    assert contents(corpus) == {"form": [AWKWARD], "lemma": [AWKWARD], "xpos": [["X1"] * len(AWKWARD)]}


def test_missing_values_and_layers():
    corpus = load(write("a.conllu", conllu([("a", "_", "X", "_", "Nom|Sg"), ("_", "_", "_"), ("b", "b", "X")])))
    assert contents(corpus) == {
        "form": [["a", "_", "b"]],
        "lemma": [[MISSING, "_", "b"]],
        "upos": [["X", MISSING, "X"]],
        "feats": [["Nom|Sg", "_", "_"]],
    }
    assert list(load(write("b.conllu", conllu([("a",), ("_",)]))).columns) == ["form"]


def test_penn_text():
    text = "======\n\n[ The/DT 1\\/2/CD ]\nfell/VBD ./. \n''/'' \n[ It/PRP ]\nrose/VBD ./.\n"
    assert load(write("a.pos", text)).sentences() == [["The", "1/2", "fell", ".", "''"], ["It", "rose", "."]]


TIGER = """<?xml version="1.0" encoding="ISO-8859-1"?>
<corpus><body><s id="s1"><graph root="x"><terminals>
<t id="1" word="Häuser" lemma="Haus" pos="NN" morph="Nom.Pl.*" case="Nom" number="Pl" gender="*" mood="--"/>
<t id="2" word="&quot;" lemma="--" pos="$(" morph="--" case="--"/>
</terminals></graph></s></body></corpus>"""


def test_tiger_xml_reads_like_its_conll_file():
    row = "1_{}\t{}\t{}\t_\t{}\t_\t{}" + "\t_" * 8 + "\n"
    twin = row.format(1, "Häuser", "Haus", "NN", "case=nom|number=pl|gender=*") + row.format(2, '"', "--", "$(", "_")
    assert contents(load(write("a.xml", TIGER.encode("latin-1")))) == contents(load(write("a.conll09", twin)))


def test_proiel_xml_reads_like_its_conll_export():
    xml = """<proiel><source><sentence><token form="non nullis" lemma="nonnullus#1" part-of-speech="Px"
        morphology="-p---mb--i"/><token empty-token-sort="V"/></sentence></source></proiel>"""
    twin = "1\tnon.nullis\tnonnullus#1\tP\tPx\tNUMBp|GENDm|CASEb\t0\tx\t_\t_\n"
    read = contents(load(write("a.xml", xml)))
    assert read == contents(load(write("a.conll", twin)))
    assert read["feats"] == [["case=b|gender=m|number=p"]]


def test_an_ambiguous_table_shows_its_rows_and_the_option():
    path = write("a.txt", rows("{0}\t{3}\t{0}\t{1}"))
    with pytest.raises(InputError, match=r"(?s)Häuser\tNN.*--columns"):
        load(path)
    assert contents(load(path, columns=["form", "xpos", "_", "lemma"])) == expected("form", "lemma", "xpos")


def test_other_encodings_are_named_not_guessed():
    path = write("a.conllu", ("\n" * 5 + CLEAN).encode("latin-1"))
    with pytest.raises(InputError, match=r"a.conllu:6: .*--encoding"):
        load(path)
    assert contents(load(path, encoding="latin-1")) == EVERYTHING


BOMB = '<?xml version="1.0"?><!DOCTYPE c [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><corpus>&b;</corpus>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.conllu",
            CLEAN.replace("stehen\tVERB", "VERB"),
            "a.conllu:2: 9 columns where CoNLL-U has 10. Write",
        ),
        ("a.conllu", CLEAN + "stray text\n", "a.conllu:8: 'stray text' is no CoNLL-U row"),
        ("a.conllu", CLEAN.replace("\tSie", "\t"), "a.conllu:4: a word with an empty form"),
        ("a.conllu", "# nothing\n", "no words"),
        ("a.conllu.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read"),
        ("a.csv", 'form,xpos\na,X\n",Y\nb,X\n', "a.csv:3: a quote that is not closed"),
        ("a.csv", "form,xpos\na,X\n,,Y\n", "a.csv:3: 3 cells under a header of 2"),
        ("a.csv", "id,form,pos\n02-Jan,zum,\n1,zu,X\n", "a.csv:2: the ID '02-Jan' looks like a range"),
        ("a.csv", "lemma,pos\na,X\n", "a.csv:1: the header has no column called form"),
        ("a.txt", "Title\n" + rows("{0}\t{3}"), "a.txt:1: 'Title' stands in a row of 1"),
        ("a.txt", "a/X b/Y c\n", "a.txt:1: 'c' has no tag"),
        ("a.txt", "Just some words here. And more of them.\n", "text without annotation"),
        ("a.xml", TIGER.replace("</s>", ""), "a.xml:5: broken XML"),
        ("a.xml", BOMB, "declares entities"),
        ("a.conllu", "1" * 1_000_001, "a.conllu:1: a line of more than"),
        ("a.tsv", "form\txpos\n" + "a\tX\n\n" * 1000 + "a\tX\n" * 50_001, "a.tsv:52002: a sentence of more than"),
        ("a.tsv", "form\txpos\n" + "".join(f"a\tX{n}\n\n" for n in range(50_001)), "50,000 different values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_one_clear_error(name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(write(name, content))


@pytest.mark.parametrize("n_bytes", [1, 7, 64, 10_000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_conll_file_reads_the_same_wherever_its_batches_end(monkeypatch, n_bytes, end):
    read_in_small_batches(monkeypatch, n_bytes)
    rows = ["1-2 zum", "1 zu", "2 dem", "2.1 ist", "", "", "# newdoc", "1 Tür", "1 a\x0b\u2028b", "1000 c", "", "# end"]
    lines = [row if row[:1] in "#" else row.replace(" ", "\t") + "\t_" * 8 for row in rows]
    source = Source(write("a.conllu", end.join(lines).encode()), CONLLU)
    reading = read([source])
    assert reading.corpus.sentences() == [["zu", "dem"], ["Tür"], ["a\x0b\u2028b", "c"]]
    assert reading.lines.tolist() == [2, 3, 8, 9, 10] and reading.document_of.tolist() == [0, 1, 1]
    assert reading.multiwords.strings() == ["zum", CONTINUED, "", "", ""]
    assert "".join(line for sentence in source.sentences() for line in sentence.source) == end.join(lines)


@pytest.mark.parametrize(
    ("bad", "message"),
    [(b"2\ta\t_", "3 columns"), (b"2\t " + b"\t_" * 8, "a word with an empty"), (b"\0", "a NUL"), (b"\xff", "not utf")],
)
def test_an_error_in_a_later_batch_names_its_line(monkeypatch, bad, message):
    read_in_small_batches(monkeypatch, 50)
    good = b"1\ta" + b"\t_" * 8 + b"\n\n"
    with pytest.raises(InputError, match=f"a.conllu:41: {message}"):
        read([Source(write("a.conllu", good * 20 + bad + b"\n" + good), CONLLU)])


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(files, "LARGEST_FILE", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(write("a.conllu.gz", gzip.compress(CLEAN.encode() * 100)))


def test_a_folder_stands_for_its_corpus_files(tmp_path):
    for name in (
        "x-train-a.conllu",
        "x-train-b.conllu",
        "x-test.conllu",
        "contest.conllu",
        ".hidden/a.conllu",
    ):
        write(f"c/{name}", CLEAN)
    for name in ("README.txt", "LICENSE.txt", "x-test.txt", "notes.txt"):
        write(f"c/{name}", "Some words about the corpus.\n")
    write("c/stats.xml", "<treebank/>")

    def taken(role):
        return [source.path.name for source in list_sources(tmp_path / "c", role=role).sources]

    assert taken(None) == taken("dev") == ["contest.conllu", "x-test.conllu", "x-train-a.conllu", "x-train-b.conllu"]
    assert taken("train") == ["x-train-a.conllu", "x-train-b.conllu"]
    assert taken("test") == ["x-test.conllu"]


def test_every_file_that_is_passed_over_is_named(tmp_path):
    for name in ("aa01", "licence-to-kill.conllu", "notes.docx", "a.conllu.bak", ".old/a.conllu"):
        write(f"c/{name}", CLEAN)
    write("c/index.txt", "aa01 has the tales\n"), write("c/program", b"\0\xff")
    listing = list_sources(tmp_path / "c")
    assert [source.path.name for source in listing.sources] == ["aa01", "licence-to-kill.conllu"]
    assert all(
        name in " ".join(listing.notes) for name in ("notes.docx", "a.conllu.bak", ".old", "index.txt", "program")
    )


@pytest.mark.parametrize(
    ("names", "train"),
    [
        ("the-night-train a b c", 4),
        ("the-night-train the-acid-test a b c", 5),
        ("train a b c", 1),
        ("train/a train/b c d e", 2),
        ("x-train x-test a b c", 1),
    ],
)
def test_a_word_in_one_name_does_not_split_a_folder(tmp_path, names, train):
    for name in names.split():
        write(f"c/{name}.conllu", CLEAN)
    assert len(list_sources(tmp_path / "c", role="train").sources) == train


cells = st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r\0"), min_size=1).filter(
    lambda cell: cell == unicodedata.normalize("NFC", cell.strip(" ")) != "_"
)


@given(
    st.lists(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from([CONLLU, CONLL09]),
)
def test_what_is_written_is_read_back_and_merging_nothing_changes_nothing(sentences, conll):
    layers = [dict(zip(("form", "lemma", "xpos"), map(list, zip(*s, strict=True)), strict=True)) for s in sentences]
    gaps = "{}\t{}\t{}\t_\t{}" + "\t_" * (conll.fewest - 5) + "\n"
    text = "".join("".join(gaps.format(n, *word) for n, word in enumerate(words, 1)) + "\n" for words in sentences)
    path = write("a.conll", text)
    assert contents(load(path, format="conllu" if conll is CONLLU else "conll09")) == {
        name: [s[name] for s in layers] for name in layers[0]
    }
    assert "".join(line for sentence in Source(path, conll).sentences() for line in sentence.source) == text


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            'Er kam z.B. mit der S-Bahn. "Wer?" fragte\nsie.\n\nEnde',
            'Er kam z.B. mit der S-Bahn .|" Wer ? " fragte sie .|Ende',
        ),
        ("مَجمُوعَةٌ مِن، هل؟ نعم", "مَجمُوعَةٌ مِن ، هل ؟|نعم"),
    ],
)
def test_running_text(text, sentences):
    found = Source(write("a.txt", text), RunningText(Tokenizer.default(["z.B."]))).sentences()
    assert "|".join(" ".join(word[0] for word in sentence.words) for sentence in found) == sentences


@pytest.mark.parametrize(
    ("name", "options", "words", "layers"),
    [
        (
            "formats/empirist.vrt",
            {"columns": ["form", "xpos", "upos", "_", "_", "lemma"]},
            22_858,
            "lemma upos xpos",
        ),
        ("formats/proiel-cic-off.xml.gz", {}, 10_644 - 348, "lemma xpos feats"),
        ("formats/lasla-caesar-bg2.conllup.gz", {}, 4_263, "lemma upos xpos feats"),
        ("formats/lemmatag-cs-cltt.txt", {}, 2_083, "lemma xpos"),
        ("formats/rub-novelette.conll", {}, 1_588, "lemma xpos feats"),
        ("originals/proiel-caes-gal.conll", {}, 27_347, "lemma xpos feats"),
        ("la-lasla/test.conllu.gz", {}, 89_034, "lemma upos xpos feats"),
        ("ar-padt/dev.conllu.gz", {}, 28_263, "upos xpos feats"),
    ],
)
def test_real_files(real, name, options, words, layers):
    corpus = load(real / name, **options)
    assert (len(corpus), list(corpus.columns)) == (words, ["form", *layers.split()])
