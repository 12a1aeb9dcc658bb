import csv
import io
import unicodedata
from pathlib import Path

import pytest
from helpers import NEWS, annotated_batches, contents, load, write
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.read_options import ReadOptions
from evalkit.corpora.reading import read
from evalkit.tools.output_formats import output_format

GUESSES = {
    "lemma": str.lower,
    "upos": lambda form: "NOUN" if form.istitle() else "X",
    "xpos": lambda form: "NN" if form.istitle() else "XY",
    "feats": lambda form: "Case=Nom|Gender=Neut" if form.istitle() else "_",
    "misc": lambda form: "PosConfidence=0.900",
}


def tagged(path, fields="lemma xpos", to=None, options=None, **guesses):
    """The path of the file as `tag` writes it, with annotation that is a function of the form."""
    source, guesses = Source.of(path, options, allow_text=True), GUESSES | guesses
    batches = annotated_batches(source, {name: guesses[name] for name in fields.split()})
    output = Path(to or f"out{path.suffix}")
    with output.open("wb") as stream:
        annotated = Annotated(path, source.encoding, source.format, fields.split(), batches)
        output_format(source, annotated.fields, None, output, in_folder=False).write(annotated, stream)
    return output


def sentences_of(path):
    return "|".join(map(" ".join, load(path).sentences()))


@pytest.mark.parametrize(
    ("name", "fields", "before", "after"),
    [
        (
            "a.csv",
            "lemma xpos",
            '\ufeffPsalter;;\r\nWord;Lemma;note\r\nHaus;old;"a;\r\nb"\r\n;;\r\nWord;Lemma;note\r\nda',
            '\ufeffPsalter;;\r\nWord;Lemma;note;xpos\r\nHaus;haus;"a;\r\nb";NN\r\n;;;\r\nWord;Lemma;note;xpos\r\nda;da;;XY',
        ),
        ("a.csv", "lemma xpos", '"form","lemma"\n"Haus",""\n', '"form","lemma","xpos"\n"Haus","haus","NN"\n'),
        ("a.csv", "lemma", "form\nHaus\n,\n", 'form,lemma\nHaus,haus\n",",","\n'),
        ("a.csv", "lemma", "Title,\nword,folio\nHaus,1r\n", "Title,\nword,folio,lemma\nHaus,1r,haus\n"),
        ("a.tsv", "lemma", "form\tfolio\nHaus\t1r\n", "form\tfolio\tlemma\nHaus\t1r\thaus\n"),
        ("a.tsv", "lemma", 'form\tlemma\tn\nHaus\t\t"a\nb"\n', 'form\tlemma\tn\nHaus\thaus\t"a\nb"\n'),
        ("a.tsv", "lemma", 'form\tlemma\n"\t\n# a note\nDa\t\n', 'form\tlemma\n"\t"\n# a note\nDa\tda\n'),
        ("a.txt", "feats", "form|xpos\nHaus|NN\n", 'form|xpos|feats\nHaus|NN|"Case=Nom|Gender=Neut"\n'),
        ("a.txt", "lemma xpos", "Haus   AB\n  da  CD \n", "Haus   NN haus\n  da  XY da \n"),
        ("a.txt", "lemma xpos", "Haus\tAB\n\nda\tCD\n", "Haus\tNN\thaus\n\nda\tXY\tda\n"),
        (
            "a.vrt",
            "lemma xpos",
            "<chapter n=1>\nHaus\tAB\n<pb/>\n&lt;b&gt;\tCD\n</chapter>\n",
            "<chapter n=1>\nHaus\tNN\thaus\n<pb/>\n&lt;b&gt;\tXY\t&lt;b&gt;\n</chapter>\n",
        ),
        (
            "a.vrt",
            "lemma",
            "<!-- #vrt positional-attributes: word folio -->\n<s>\nHaus\t1r\n</s>\n",
            "<!-- #vrt positional-attributes: word folio lemma -->\n<s>\nHaus\t1r\thaus\n</s>\n",
        ),
        ("a.csv", "upos", "form,pos\nHaus,\n", "form,pos\nHaus,NOUN\n"),
        ("a.csv", "upos xpos", "form,pos\nHaus,_\n", "form,pos,upos\nHaus,NN,NOUN\n"),
        ("a.csv", "upos", "form,pos\nHaus,NE\n", "form,pos,upos\nHaus,NE,NOUN\n"),
        (
            "a.csv",
            "feats",
            "form,Case,Number\nHaus,Dat,Plur\nda,-,\n",
            "form,Case,Number,feats\nHaus,Nom,,Gender=Neut\nda,-,,_\n",
        ),
        (
            "a.tsv",
            "feats",
            "form\tlemma\tPOS\tmorph\nHaus\t\t\tGender=Neut|Case=Nom\nda\t\t\t\nso\t\t\tMORPH=empty\n",
            "form\tlemma\tPOS\tmorph\nHaus\t\t\tGender=Neut|Case=Nom\nda\t\t\tMORPH=empty\nso\t\t\tMORPH=empty\n",
        ),
        (
            "a.csv",
            "misc",
            "id,form,misc\n1-2,zum,\n1,zu,A=b\n2,dem,\n",
            "id,form,misc\n1-2,zum,\n1,zu,A=b|PosConfidence=0.900\n2,dem,PosConfidence=0.900\n",
        ),
    ],
)
def test_a_table_comes_back_as_it_was_and_reads_as_predicted(name, fields, before, after):
    output = tagged(write(name, before), fields)
    assert output.read_bytes().decode() == after
    corpus = load(output)
    for field in set(fields.split()) - {"misc"}:
        assert corpus[field].strings() == [GUESSES[field](form) for form in corpus.forms.strings()]


@pytest.mark.parametrize(
    ("encoding", "saved_as", "bom"),
    [("cp1252", "cp1252", ""), ("utf-16", "utf-16-be", "\ufeff"), ("utf-8-sig", "utf-8", "")],
)
def test_the_encoding_stays(encoding, saved_as, bom):
    path = write("a.csv", f"{bom}form;lemma\nHäuser;\n".encode(saved_as))
    output = tagged(path, "lemma", options=ReadOptions(encoding=encoding, named=frozenset(["encoding"])))
    assert output.read_bytes() == f"{bom}form;lemma\nHäuser;häuser\n".encode(saved_as)


def test_none_leaves_a_cell_alone():
    path = write("a.csv", "form,lemma,Case\nrege, rex ,Abl\n")
    output = tagged(path, "lemma feats", lemma=lambda _: None, feats=lambda _: None)
    assert output.read_text() == "form,lemma,Case,feats\nrege, rex ,Abl,\n"


def test_a_late_tag_keeps_its_column():
    path = write("a.csv", "form,pos\n" + "a,\n" * 2100 + "b,NE\n")
    assert tagged(path, "upos").read_text().endswith("b,NE,X\n")


@pytest.mark.parametrize(
    ("name", "text", "first_line"),
    [
        ("a.tsv", "went\tVBD\nis\tVBZ\n", "form\txpos\tlemma"),
        ("a.vrt", "<s>\nwent\tVBD\nis\tVBZ\n</s>\n", "<!-- #vrt positional-attributes: word xpos lemma -->"),
    ],
)
def test_new_columns_get_names_where_their_content_would_mislead(name, text, first_line):
    output = tagged(write(name, text), "lemma", lemma={"went": "go", "is": "be"}.get)
    assert output.read_text().splitlines()[0] == first_line
    assert contents(load(output)) == {"form": [["went", "is"]], "lemma": [["go", "be"]], "xpos": [["VBD", "VBZ"]]}


def test_a_space_cannot_go_between_spaces():
    with pytest.raises(InputError, match=r"a.txt:1: the prediction 'a b' has a space.*--to tsv"):
        tagged(write("a.txt", "Haus NN\nda ADV\n"), "lemma", lemma=lambda _: "a b")


words = st.text("aÄ\"',;|<>&#=+-@( \u2028", min_size=1, max_size=5).filter(
    lambda word: word == unicodedata.normalize("NFC", word.strip(" ")) and word.strip() and word[0] not in "'#"
)


@given(
    st.lists(st.tuples(words, words, st.text('a",; \n', max_size=4).map("n{}".format)), min_size=1, max_size=5),
    st.sampled_from(",;|\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
)
def test_only_predicted_cells_change(rows, delimiter, line_end, quoting, start):
    def table(rows):
        csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=line_end, quoting=quoting).writerows(rows)
        return start + text.getvalue()

    path = write("a.csv", table([["form", "lemma", "note"], *([form, "old", note] for form, _, note in rows)]))
    lemmas = {form: "l" + lemma for form, lemma, _ in rows}
    output = tagged(path, lemma=lemmas.get)
    after = ([form, lemmas[form], note, GUESSES["xpos"](form)] for form, _, note in rows)
    assert output.read_bytes().decode() == table([["form", "lemma", "note", "xpos"], *after])
    assert load(output)["lemma"].strings() == [lemmas[form] for form, _, _ in rows]


@given(st.lists(words | st.sampled_from(["'=a", "#newdoc", "# a", "<s>", "_x0041_", "a\x01"]), min_size=1, max_size=4))
def test_any_word_survives_in_a_new_table(forms):
    path = write("a.conllu", "".join(f"{n}\t{form}" + "\t_" * 8 + "\n" for n, form in enumerate(forms, 1)))
    for suffix in ("csv", "tsv", "vrt", "xlsx"):
        assert contents(load(tagged(path, "lemma", f"out.{suffix}", lemma=str))) == {"form": [forms], "lemma": [forms]}


def test_formulas_are_guarded_and_words_are_not():
    forms = ["=1+1", "@SUM(A1)", "-", "-que", "=", "+1"]
    output = tagged(write("a.tsv", "form\tlemma\n" + "".join(f"{form}\t\n" for form in forms)), "lemma", "out.csv")
    cells = [line.split(",")[0] for line in output.read_text().splitlines()[1:]]
    assert cells == ["'=1+1", "'@SUM(A1)", "-", "-que", "=", "+1"]
    assert load(output).forms.strings() == forms


@pytest.mark.parametrize("suffix", ["csv", "tsv", "vrt", "xlsx"])
def test_a_new_table_is_the_same_corpus(suffix):
    def structure(path):
        return [
            (one.words, one.opens_document, one.opens_paragraph, one.multiwords, one.spaces_after)
            for one in Source.of(path).sentences()
        ]

    rest = "\t_" * 7
    extra = f"1-2\tzum{rest}\tSpaceAfter=No\n1\tzu{rest}\t_\n2\tdem{rest}\t_\n3\t.{rest}\t_\n4\tJa{rest}\t_\n\n"
    path = write("a.conllu", "\n\n".join(NEWS.read_text().split("\n\n")[:60]) + "\n\n# newdoc\n" + extra)
    assert structure(tagged(path, "", f"out.{suffix}")) == structure(path)


def test_rows_and_columns_come_along_into_other_tables():
    path = write("a.csv", 'Psalter\nword;folio;note\nHaus;1r;"a, b"\n\nda;1v;\n')
    expected = 'Psalter\nword,folio,note,lemma\nHaus,1r,"a, b",haus\n\nda,1v,,da\n'
    assert tagged(tagged(path, "lemma", "b.xlsx"), "", "c.csv").read_text() == expected
    assert tagged(tagged(path, "lemma", "b.tsv"), "", "c.csv").read_text() == expected
    assert "Haus\thaus\t_\t_\t_\t1r\ta, b\n" in tagged(path, "lemma", "b.vrt").read_text()


def test_misc_comes_along_into_conllu():
    output = tagged(write("a.csv", 'form,misc\nHaus,"NewPar=Yes|Note=a\nb"\n'), "lemma", "out.conllu")
    assert "1\tHaus\thaus" + "\t_" * 6 + "\tNote=a b\n" in output.read_text()


def test_markup_comes_along_from_a_vertical_file():
    output = tagged(write("a.vrt", '<s n="1">\nHaus\tNN\n</s>\n<s>\n&amp;\tKON\n</s>\n'), "lemma", "out.csv")
    assert output.read_text() == 'form,xpos,lemma\n"<s n=""1"">"\nHaus,NN,haus\n</s>\n<s>\n&,KON,&\n</s>\n'
    assert sentences_of(output) == "Haus|&"


@pytest.mark.parametrize(
    ("text", "sentences", "is_split"),
    [
        ("form,pos\na,X\n.,P\nb,X\n?,P\n»,P\nc,X\n\n", "a .|b ? »|c", True),
        ("sentence,form\n,a\n,.\n,b\n", "a .|b", True),
        ("sentence,form\n,a\n,.\n,b\n,\n,c\n", "a . b|c", False),
        ("sentence,form\n1,a\n,.\n,b\n", "a . b", False),
        ("id,form\n1,a\n2,.\n3,b\n4,.\n", "a .|b .", True),
        ("id,form\n1,a\n2,.\n3,b\n1,c\n", "a . b|c", False),
        ("doc,form\nx,a\nx,.\nx,b\ny,c\n", "a .|b|c", True),
        ("<text>\na\tX\n.\tP\nb\tX\n</text>\n", "a .|b", True),
        ("<s>\na\tX\n.\tP\nb\tX\n</s>\n", "a . b", False),
    ],
)
def test_a_table_without_sentence_marks_is_split_and_says_so(text, sentences, is_split):
    path = write("a.txt", text)
    assert sentences_of(path) == sentences
    assert any("sentence-final punctuation" in note for note in list_sources(path).notes) == is_split


def test_labels_and_ids_are_the_same_in_the_digits_of_any_script():
    rows = ["document,id,form,xpos", "d1,1,a,X", "d\uff11,2,b,X", "d1,\uff11,c,X", "d\uff12,2,d,X"]
    reading = read([Source.of(write("a.csv", "\n".join(rows)))])
    assert reading.corpus.sentences() == [["a", "b"], ["c"], ["d"]]
    assert reading.document_of.tolist() == [0, 0, 1]


def test_a_stray_empty_row_does_not_make_two_long_sentences():
    text = "a,X\nb,X\n.,P\n" * 40
    assert sentences_of(write("a.csv", f"form,pos\n{text}\n{text}")) == "|".join(["a b ."] * 80)


def test_a_word_cannot_run_over_two_lines():
    with pytest.raises(InputError, match=r"a.tsv:2: .* line break inside a cell"):
        load(write("a.tsv", 'form\tlemma\n"a\nb"\tc\n'))


def test_marks_that_come_late_are_obeyed():
    unmarked = "a,X\nb,X\n.,P\n" * 1000
    path = write("a.csv", f"form,pos\n{unmarked}\nc,X\n.,P\nd,X\n\n{unmarked}")
    assert sentences_of(path) == "a b .|" * 1000 + "c . d" + "|a b ." * 1000


@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_any_one_tag_is_markup(delimiter):
    rows = ["<kapitel n=1 x='a b'>", "<\tSYM", "<überschrift>", "<3\tEMO", "<!-- a > b -->", "<b>\tTAG", "</kapitel>"]
    path = write("a.vrt", "\n".join(rows).replace("\t", delimiter))
    assert contents(load(path)) == {"form": [["<", "<3", "<b>"]], "xpos": [["SYM", "EMO", "TAG"]]}


def test_tag_and_score(cli):
    cli("train", "lookup", "--train", "demo-news", "--out", "m")
    write("a.csv", "sent_id,word,folio\ns1,der,12r\ns1,Zug,12v\n")
    cli("tag", "m", "a.csv", "-o", "b.csv")
    assert [row[:3] for row in csv.reader(Path("b.csv").read_text().splitlines())][2] == ["s1", "Zug", "12v"]
    cli("tag", "m", "a.csv", "-o", "b.xlsx")
    assert contents(load("b.xlsx")) == contents(load("b.csv"))
    assert cli("tag", "m", "a.csv", "--to", "csv").stdout == Path("b.csv").read_text()
    assert "100" in cli("score", "b.csv", "b.xlsx").stdout


def test_prose_with_a_label_and_a_tab_is_not_cut_down_to_its_labels():
    play = write("a.txt", "ANNA:\tWhere have you been?\nBOB:\tI was at home.\nANNA:\tI do not believe you.\n")
    with pytest.raises(InputError, match="phrases or sentences"):
        Source.of(play, allow_text=True)


def test_short_prose_under_a_heading_is_no_table():
    text = write("a.txt", 'THE OLD MILL\n\nIt was a good and very beau-\ntiful day. "Are you coming?" he said.\n')
    heading = write("b.txt", 'THE OLD MILL\n\nIt was a good day.\nSo "Are you coming?" he said.\n')
    assert [Source.of(path, allow_text=True).format.name for path in (text, heading)] == ["running text"] * 2


@pytest.fixture
def model(cli):
    cli("train", "lookup", "--train", "demo-news", "--out", "m")


def test_folios_under_an_unknown_header_are_not_replaced_by_tags(cli, model):
    write("a.csv", "Beleg,Blatt\nDer,1r\nZug,1r\nist,1v\n.,1v\n")
    assert "would be replaced by tags" in cli("tag", "m", "a.csv", "-o", "b.csv", code=1).stderr
    assert not Path("b.csv").exists()
    write("b.tsv", "der\tART\nStadt\tNE\nist\tVAFIN\n")
    assert cli("tag", "m", "b.tsv", "--to", "tsv").stdout.count("Stadt\tNN") == 1


def test_added_columns_are_found_again_and_a_lacuna_comes_back(cli, model):
    write("a.csv", "Wort;Grundform;Blatt\nder;;1r\n;;Lücke\nStadt;;1v\n")
    cli("tag", "m", "a.csv", "--columns", "form,lemma", "-o", "b.csv")
    corrected = Path("b.csv").read_text().replace(";NOUN;", ";PROPN;")
    assert ";;Lücke" in corrected and ";PROPN;" in corrected
    assert (
        cli("tag", "m", write("c.csv", corrected), "--columns", "form,lemma", "--keep", "--to", "csv").stdout
        == corrected
    )


def test_pyrrhas_mark_for_no_features_counts_as_annotation_and_stays_in_pyrrha(cli, model):
    write("a.tsv", "form\tlemma\tPOS\tmorph\nStadt\tStadt\tNN\tMORPH=empty\n")
    assert "Replaced 1 annotation of the input (feats: 1)" in cli("tag", "m", "a.tsv").stderr
    assert "\tNN\t_\t" in cli("tag", "m", "a.tsv", "--keep").stdout


def test_a_slip_in_a_short_table_leaves_its_tags_universal():
    assert "upos" in load(write("a.csv", "word,pos\na,DET\nb,NOUN\nc,VERB\nd,ADP\ne,Noun\n.,PUNCT\n"))


def test_names_that_promise_another_file_are_refused_and_a_lock_file_is_passed_over(cli, model):
    write("c/a.csv", "word,folio\nder,1r\n"), write("c/~$b.xlsx", b"\x04user" + b" \0" * 80)
    assert "named like one file" in cli("tag", "m", "c", "-o", "all.xlsx", code=1).stderr
    assert ".xlsx" in cli("tag", "m", "c/a.csv", "-o", "a.xls", code=1).stderr
    cli("tag", "m", "c", "-o", "out")
    assert [path.name for path in Path("out").iterdir()] == ["a.csv"]


def numbered_table(order=lambda row: 0, identifier=lambda sentence, word: word):
    """Thirty sentences of twelve words. Every third word is marked for a second look."""
    rows = [
        (sentence, identifier(sentence, word), f"w{sentence * word % 17}", "NOUN", "_" if word % 3 else "tag")
        for sentence in range(1, 31)
        for word in range(1, 13)
    ]
    lines = ["sentence,id,form,upos,check", *(",".join(map(str, row)) for row in sorted(rows, key=order))]
    return write("a.csv", "\n".join(lines))


@pytest.mark.parametrize("order", [lambda row: row[2], lambda row: row[4], lambda row: (row[0], str(row[1]))])
def test_a_sorted_table_is_no_corpus_but_can_be_tagged(order):
    path = numbered_table(order)
    with pytest.raises(InputError, match=r"a.csv:\d+: the words are out of order"):
        evalkit.train("lookup", train=path, out="model")
    assert "sorted table" in set(evalkit.check(path).problems["kind"])
    assert len(load(tagged(path, "lemma"))["lemma"]) == 360


@pytest.mark.parametrize("identifier", [lambda sentence, word: word + 1, lambda sentence, word: 100 * sentence - word])
def test_excerpts_and_keys_of_a_database_are_not_out_of_order(identifier):
    assert "sorted table" not in set(evalkit.check(numbered_table(identifier=identifier)).problems["kind"])
