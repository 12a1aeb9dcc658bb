"""Running text in, and CoNLL-U out that others accept and that holds the whole text."""

import gzip
import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, shared_model, write
from hypothesis import example, given
from hypothesis import strategies as st

import evalkit
from evalkit.corpora.formats import text as text_format

ZUM = """# text = Blorn zum {noun}, taque {noun}.
1	Blorn	blorn	NOUN	_	_	_	_	_	_
2-3	zum	_	_	_	_	_	_	_	_
2	zu	zu	ADP	_	_	_	_	_	_
3	dem	der	DET	_	_	_	_	_	_
4	{noun}	{noun}	NOUN	_	_	_	_	_	SpaceAfter=No
5	,	,	PUNCT	_	_	_	_	_	_
6-7	taque	_	_	_	_	_	_	_	_
6	ta	ta	DET	_	_	_	_	_	_
7	que	que	CCONJ	_	_	_	_	_	_
8	{noun}	{noun}	NOUN	_	_	_	_	_	SpaceAfter=No
9	.	.	PUNCT	_	_	_	_	_	_

"""
TEXT = st.lists(
    st.sampled_from([*"aB.,|\\=#_ \t\n\r-\u00a0\u00ad\u200b\u200e\ufeff\u2028\x0c\u0301[]", "zum", "-\n", ". ", "\r\n"])
    | st.characters(exclude_categories=["Cs"], exclude_characters="\0")
).map(lambda pieces: "".join(pieces) + "a")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    corpus = write(folder / "train.conllu", "".join(ZUM.format(noun=noun) for noun in ("kemm", "lod", "norm", "pel")))
    return shared_model(folder, "lookup", train=corpus, out=folder / "m")


def tagged(model, text, name="a.txt", **options):
    output = io.BytesIO()
    evalkit.tag(model.folder, write(name, text), output, **options)
    return output.getvalue().decode()


def rebuilt(conllu):
    """The text, by UD's rules for MISC."""

    def unescaped(value):
        named = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}
        return re.sub(r"\\(u....|.)", lambda found: named.get(found[1]) or chr(int(found[1][1:], 16)), value)

    pieces, inside = [], 0
    for cells in (line.split("\t") for line in conllu.split("\n") if line[:1].isdigit()):
        if inside:
            inside -= 1
            continue
        first, _, last = cells[0].partition("-")
        inside = int(last) - int(first) + 1 if last else 0
        misc = {name: unescaped(value) for name, _, value in (one.partition("=") for one in cells[9].split("|"))}
        after = "" if misc.get("SpaceAfter") == "No" else misc.get("SpacesAfter", " ")
        pieces += [misc.get("SpacesBefore", ""), misc.get("SpacesInToken", cells[1]), after]
    return "".join(pieces)


def with_flat_trees(conllu):
    rows = [line.split("\t") for line in conllu.split("\n")]
    for cells in rows:
        if cells[0].isdigit():
            cells[6:8] = ("0", "root") if cells[0] == "1" else ("1", "dep")
    return "\n".join(map("\t".join, rows))


def ud_tool(name, *arguments):
    program = Path(sys.executable).with_name(name)
    if not program.exists():
        pytest.skip("needs udtools")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def assert_valid(conllu):
    result = ud_tool("udvalidate", "--lang", "ud", "--level", "2", write("valid.conllu", with_flat_trees(conllu)))
    assert result.returncode == 0, result.stderr


def test_text_comes_back_with_its_marks_ranges_and_spacing(model):
    assert tagged(model, " Blorn  zum kemm.\n\nBlorn zum.").splitlines() == [
        "# newdoc",
        "# newpar",
        "# sent_id = 1",
        "# text = Blorn zum kemm.",
        "1\tBlorn\tblorn\tNOUN\t_\t_\t_\t_\t_\tSpacesAfter=\\s\\s|SpacesBefore=\\s",
        "2-3\tzum\t_\t_\t_\t_\t_\t_\t_\t_",
        "2\tzu\tzu\tADP\t_\t_\t_\t_\t_\t_",
        "3\tdem\tder\tDET\t_\t_\t_\t_\t_\t_",
        "4\tkemm\tkemm\tNOUN\t_\t_\t_\t_\t_\tSpaceAfter=No",
        "5\t.\t.\tPUNCT\t_\t_\t_\t_\t_\tSpacesAfter=\\n\\n",
        "",
        "# newpar",
        "# sent_id = 2",
        "# text = Blorn zum.",
        "1\tBlorn\tblorn\tNOUN\t_\t_\t_\t_\t_\t_",
        "2-3\tzum\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No",
        "2\tzu\tzu\tADP\t_\t_\t_\t_\t_\t_",
        "3\tdem\tder\tDET\t_\t_\t_\t_\t_\t_",
        "4\t.\t.\tPUNCT\t_\t_\t_\t_\t_\tSpaceAfter=No",
        "",
    ]


@pytest.mark.parametrize("format", ["text", "tokens"])
@given(text=TEXT)
@example(text="\ufeffZum blor-\r\n  nen. A. B.\n\n\nC | \\s.\nD zum. E.\n")
def test_the_input_can_be_rebuilt_character_for_character(model, monkeypatch, format, text):
    monkeypatch.setattr(text_format, "_BLOCK", 8)
    assert rebuilt(tagged(model, text, format=format, confidence=True)) == text


def test_blocks_do_not_change_the_sentences_or_their_lines(model, monkeypatch):
    text = "".join(f"Blorn zum\nkemm {number}. Ta lod.\n" + "\n" * (number % 3) for number in range(50))
    whole = tagged(model, text, review="whole.csv")
    monkeypatch.setattr(text_format, "_BLOCK", 60)
    assert tagged(model, text, review="blocks.csv") == whole and whole.count("# sent_id") == 100
    assert Path("whole.csv").read_text() == Path("blocks.csv").read_text()


def test_a_table_keeps_its_ranges_spacing_and_documents(model):
    table = "doc,id,form,misc\na,1-2,zum,SpaceAfter=No\na,1,zu,\na,2,dem,\na,3,.,\nb,1,kemm,\n"
    lines = tagged(model, table, "a.csv").splitlines()
    assert [line for line in lines if line.startswith("# text")] == ["# text = zum.", "# text = kemm"]
    assert "1-2\tzum\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No" in lines and lines.count("# newdoc") == 2
    assert_valid("\n".join(lines) + "\n")


def test_a_vertical_file_keeps_its_paragraphs_and_glue(model):
    vertical = "<text>\n<p>\n<s>\nta\n<g/>\n.\n</s>\n<s>\nlod\n</s>\n</p>\n<p>\n<s>\npel\n</s>\n</p>\n</text>\n"
    comments = re.findall(r"# (newpar|text = .*)", tagged(model, vertical, "a.vrt"))
    assert comments == ["newpar", "text = ta.", "text = lod", "newpar", "text = pel"]


def test_a_string_gives_each_word_its_offsets(model):
    words = model.tag("Blorn  zum kemm.\n\ntaque lod")
    assert words[["sentence", "form", "upos", "token", "start", "end"]].to_numpy().tolist() == [
        [0, "Blorn", "NOUN", "Blorn", 0, 5],
        [0, "zu", "ADP", "zum", 7, 10],
        [0, "dem", "DET", "zum", 7, 10],
        [0, "kemm", "NOUN", "kemm", 11, 15],
        [0, ".", "PUNCT", ".", 15, 16],
        [1, "ta", "DET", "taque", 18, 20],
        [1, "que", "CCONJ", "taque", 20, 23],
        [1, "lod", "NOUN", "lod", 24, 27],
    ]
    assert model.tag(" \n").empty and "start" in model.tag("")


def test_the_validator_accepts_odd_text():
    model = evalkit.train("tnt,lemmagen", train=NEWS, out="m")
    text = " ".join(re.findall(r"# text = (.*)", PROSE.read_text()))
    odd = "\ufeff\tEin\u00a0Haus |\\ # _ steht\u200bda.\x0c\r\n\r\nSiehe www.example.org/a|b, Bahn-\nhof\u200e!\u2028"
    assert_valid(tagged(model, odd + text, format="text", confidence=True))


def test_score_counts_tokens_words_and_sentences():
    gold = write("gold.conllu", ZUM.format(noun="kemm") + ZUM.format(noun="lod"))
    cut_elsewhere = "Blorn zum kemm ,", "ta que kemm . Blorn zum lod, taque lod ."
    rows = "\n".join("".join(f"{form}\tNOUN\n" for form in sentence.split()) for sentence in cut_elsewhere)
    scores = evalkit.score(gold, write("predicted.tsv", "form\tupos\n" + rows)).set_index("layer")
    # 14 tokens on both sides, and 11 alike. Of 18 gold words, 10 are found, ta and que among them.
    assert scores.loc[["tokens", "words", "sentences"], "words"].tolist() == [14, 18, 2]
    assert scores.loc[["tokens", "words", "sentences"], "f1"].tolist() == pytest.approx([2200 / 28, 2000 / 32, 0])


def test_score_equals_the_official_figures(real):
    scores = evalkit.score(real / "scoring/cs_pud-gold.conllu.gz", real / "scoring/cs_pud-udpipe.conllu.gz")
    official = (real / "scoring/expected.txt").read_text()
    for unit in ("tokens", "words", "sentences"):
        wanted = re.search(rf"(?im)^{unit} *\|(.*?)\|(.*?)\|(.*?)\|", official).groups()
        found = scores.set_index("layer").loc[unit, ["precision", "recall", "f1"]]
        assert found.tolist() == pytest.approx(list(map(float, wanted)), abs=0.005)


@pytest.mark.parametrize("name", ["ta-ttb", "wo-wtb", "tr-imst"])
def test_real_text_is_valid_and_scored_as_by_the_official_scorer(real, name):
    model = evalkit.train("tnt,lemmagen", train=real / name, out="m", calibrate=False)
    gold = write("gold.conllu", gzip.decompress((real / name / "dev.conllu.gz").read_bytes()))
    text = "\n".join(re.findall(r"# text = (.*)", gold.read_text()))
    conllu = tagged(model, text, format="text")
    assert rebuilt(conllu) == text
    assert_valid(conllu)
    official = ud_tool("udeval", "-v", gold, "valid.conllu").stdout
    scores = evalkit.score(gold, "valid.conllu").set_index("layer")["f1"]
    for layer in ("tokens", "words", "sentences", "upos"):
        assert scores[layer] == pytest.approx(
            float(re.search(rf"(?im)^{layer} *(\|.*?){{3}}\|", official)[1][1:]), abs=0.006
        )
