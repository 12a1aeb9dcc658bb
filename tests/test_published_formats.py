"""WebAnno TSV, Perseus XML, CorA-XML, NEGRA export, JSON lines, CoNLL-U Plus without IDs, and TIGER-XML's variants."""

import json
import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from helpers import NEWS, load, write
from hypothesis import given
from hypothesis import strategies as st

from evalkit.corpora.catalogue import read_options
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.dotted_morphology import features_from
from evalkit.corpora.tags import parse_features
from evalkit.support.errors import InputError


def sentences(content, name="a.txt", **options):
    path = write(name, content)
    return [one for one in Source.of(path, read_options(options, [path])).sentences() if one.words]


def words(content, name="a.txt", **options):
    """Each word as its form, lemma, UPOS, XPOS and features, with spaces between them."""
    found = sentences(content, name, **options)
    return [[" ".join([*word[:4], parse_features(word[4])]) for word in sentence.words] for sentence in found]


def note(content):
    return " ".join(list_sources(write("noted.txt", content)).notes)


values = st.text(st.sampled_from("ab1ü𐌰 \\[]|_->;*tn\"'<&#%"), min_size=1, max_size=6).filter(lambda s: s == s.strip())

WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=webanno.custom.Mark|
#T_SP=org.example.morph.MorphologicalFeatures|case|number|value
#T_SP=org.example.pos.POS|PosValue|coarseValue
#T_SP=org.example.type.Lemma|value
#T_CH=org.example.CoreferenceLink|referenceRelation|referenceType
#T_RL=org.example.Dependency|DependencyType|BT_org.example.pos.POS


#Sentence.id=s1
#Text=Häuser
#Text=stehen.
1-1	0-6	Häuser	*	*	*	Case=Nom\\|Number=Plur	NN	NOUN	Haus	*->1-1	pr[1]	nsubj	1-2\t
1-2	7-13	stehen	_	*	Plur	*	VVFIN[1]|VVINF[2]	VERB[1]|VERB[2]	stehen[3]	_	_	_	_\t
1-2.1	7-11	steh	*	_	_	_	_	_	_	_	_	_	_\t
1-3	13-14	.	_	_	_	_	$.	*	_	_	_	_	_\t

#Text=\\*
2-1	15-16	\\*	_	_	_	_	XY	SYM	\\*	_	_	_	_\t
"""
SMALL_WEBANNO = "#FORMAT=WebAnno TSV 3.2\n#T_SP=x.{}\n\n\n#Text=geh\n1-1\t0-3\tgeh\t{}\t\n"


def test_webanno():
    assert words(WEBANNO, "a.tsv") == [
        ["Häuser Haus NOUN NN Case=Nom|Number=Plur", "stehen stehen VERB _ Number=Plur", ". _ _ $. _"],
        ["* * SYM XY _"],
    ]
    first = sentences(WEBANNO)[0]
    assert (first.text, first.joined(), first.lines) == ("Häuser stehen.", "Häuser stehen.", [13, 14, 16])
    assert all(part in note(WEBANNO) for part in ("Mark, CoreferenceLink, Dependency", "parts of", "several values"))
    assert [one.opens_document for one in sentences(WEBANNO + "\n" + WEBANNO)] == [True, False, True, False]


@pytest.mark.parametrize(
    ("layer", "cells", "options", "word"),
    [
        ("POS|PosValue|coarseValue", "VERB\t*", {}, "geh _ VERB _ _"),
        ("POS|coarseValue|PosValue", "V\tVVIMP", {}, "geh _ _ VVIMP _"),
        ("POS|PosValue", "VVIMP", {"columns": "form,lemma"}, "geh _ _ VVIMP _"),
        ("Wortart|wert", "VVIMP", {"columns": "a.txt=id,_,form,xpos"}, "geh _ _ VVIMP _"),
        ("Wortart|wert", "VVIMP", {"format": "webanno"}, "geh _ _ _ _"),
    ],
)
def test_webanno_layers(layer, cells, options, word):
    assert words(SMALL_WEBANNO.format(layer, cells), **options) == [[word]]


@given(values, values, st.booleans(), st.sampled_from(["", "[7]"]))
def test_webanno_escapes(form, lemma, escapes_form, index):
    def escaped(text):
        return re.sub(r"->|[\\\[\]|_;*]", r"\\\g<0>", text)

    row = f"1-1\t0-{len(form.encode('utf-16-le')) // 2}\t{escaped(form) if escapes_form else form}"
    text = f"#FORMAT=WebAnno TSV 3.3\n#T_SP=x.Lemma|value\n\n{row}\t{escaped(lemma)}{index}\t\n"
    assert sentences(text)[0].words == [(form, lemma, "_", "_", "_")]


PERSEUS = """<treebank format="aldt"><body>
<sentence document_id="a"><word form="rex" lemma="rex1" postag="n-s---mn-"/>
<word form="[0]" artificial="elliptic"/><word form="-que" lemma="" postag="---------"/></sentence>
<sentence document_id="a"><word form="it"/></sentence><sentence document_id="b"><word form="o"/></sentence>
</body></treebank>"""


def test_perseus():
    assert words(PERSEUS) == [["rex rex1 _ n-s---mn- _", "-que _ _ _ _"], ["it _ _ _ _"], ["o _ _ _ _"]]
    assert [one.opens_document for one in sentences(PERSEUS)] == [True, False, True]


@given(values, values, st.sampled_from(["utf-8", "utf-16"]))
def test_xml_escapes(form, lemma, encoding):
    text = f"<treebank><sentence><word form={quoteattr(form)} lemma={quoteattr(lemma)}/></sentence></treebank>"
    assert sentences(text.encode(encoding))[0].words == [(form, lemma, "_", "_", "_")]


def cora(*tokens, element="tok_anno"):
    """Each token is a form and the XML of its annotation."""
    body = "".join(f'<token><{element} utf="{form}">{layers}</{element}></token>\n' for form, layers in tokens)
    return f'<text id="a"><layoutinfo/>{body}</text>'


def test_cora():
    text = """<text><cora-header/><token trans="$altu"><dipl utf="ſaltu"/>
    <mod utf="ſalt" ascii="salt"><suggestions><pos tag="NA"/></suggestions><pos tag="VMFIN.2.Sg"/>
    <lemma tag="soln"/></mod>
    <mod utf="u"><pos tag="PPER"/><pos_gen tag="P"/><infl tag="Nom.Sg"/><lemma tag="--"/></mod></token>
    <comment type="K">torn</comment>
    <token><mod trans="."><pos tag="$."/></mod></token><token><mod utf="ja"/></token></text>"""
    assert words(text) == [
        ["ſalt soln _ VMFIN number=sg|person=2", "u _ _ PPER case=nom|number=sg", ". _ _ $. _"],
        ["ja _ _ _ _"],
    ]
    assert sentences(text)[0].joined() == "ſaltu ."
    assert "final punctuation ends sentences" in note(text)


@pytest.mark.parametrize("mark", ['<punc tag="DE"/>', '<boundary tag="(?)"/>', '<cora-flag name="boundary"/>'])
def test_coras_boundaries_go_before_its_punctuation(mark):
    pause = '<boundary tag="(,)"/><cora-flag name="boundary"/>'
    text = cora(("a", pause), (".", ""), ("b", mark), ("·", '<punc tag="$E"/>'), ("c", mark), ("d", ""))
    assert [one.joined() for one in sentences(text)] == ["a . b ·", "c", "d"]
    assert not note(text)


NEGRA = """%% a comment
#FORMAT 4
#BOT ORIGIN
0	a newspaper
#EOT ORIGIN
#BOS 1 0 0 0 %% checked
Häuser		Haus	NN	Nom.Pl.*	SB	500	SB	501
#	#	XY	--	--	0	%% a word
#tag  --  --  --  --  0
.	--	$.	--	--	0
#500	--	S	--	--	0
#EOS 1
"""


def test_negra():
    assert words(NEGRA) == [
        ["Häuser Haus _ NN case=nom|gender=*|number=pl", "# # _ XY _", "#tag _ _ _ _", ". -- _ $. _"]
    ]
    third = "#BOS 1\nsteht VVFIN 3.Sg HD 500 HD 501\n#500 S -- -- 0\n#EOS 1\n"
    assert words(third) == words("#FORMAT 3\n" + third) == [["steht _ _ VVFIN number=sg|person=3"]]
    assert words("#BOS 1\n. -- $. -- -- 0\n#EOS 1\n") == [[". _ _ $. _"]]


@pytest.mark.parametrize(
    ("morphology", "features"),
    [
        ("Nom.Sg.Masc", "case=nom|gender=masc|number=sg"),
        ("*.Akk.Pl", "case=akk|gender=*|number=pl"),
        ("Pos.*.*.*", "case=*|degree=pos|gender=*|number=*"),
        ("3.Sg.Past.*", "mood=*|number=sg|person=3|tense=past"),
        ("Masc,Neut.Dat.Sg.Foo", "case=dat|gender=masc,neut|morph=Foo|number=sg"),
        ("N(soort,ev)", "morph=N(soort.ev)"),
        ("Case=Nom", "Case=Nom"),
        ("--", "_"),
    ],
)
def test_dotted_morphology(morphology, features):
    assert parse_features(features_from(morphology)) == features


def test_tiger_xml_with_a_long_head_and_only_morph():
    head = "<head><feature name='lemma'>" + "<value name='Haus'/>\n" * 20_000 + "</feature></head>"
    token = "<t word='Häuser' lemma='Haus' pos='NN' morph='Nom.Pl.*'/>"
    text = f"<corpus>{head}<body><s><graph><terminals>{token}</terminals></graph></s></body></corpus>"
    assert words(text, "a.xml") == [words(NEGRA)[0][:1]]


@pytest.mark.parametrize(
    ("record", "word", "noted"),
    [
        ({"tokens": ["a"], "lemmas": ["b"], "upos": ["X"], "xpos": ["Y"], "feats": ["A=b"]}, "a b X Y A=b", ""),
        ({"id": 1, "words": ["a"], "labels": ["NOUN"]}, "a _ NOUN _ _", ""),
        ({"tokens": ["a"], "tags": ["NN"], "feats": [{"A": "b", "C": None}]}, "a _ _ NN A=b", ""),
        (
            {"tokens": ["a"], "upos": [3], "xpos": ["NN"], "feats": ["{'A': 'b'}"]},
            "a _ _ NN A=b",
            "in place of numbers",
        ),
        ({"tokens": ["a"], "upos": [3], "xpos": [None], "feats": ["None"]}, "a _ _ 3 _", "the numbers are the XPOS"),
        ({"tokens": ["a"], "pos_tags": [0], "ner_tags": [1]}, "a _ _ 0 _", "ner_tags are not read"),
        ({"tokens": ["a"], "labels": ["B-PER"]}, "a _ _ _ _", "labels are not read"),
        ({"tokens": [7]}, "7 _ _ _ _", ""),
    ],
)
def test_json_lines(record, word, noted):
    text = f"{json.dumps(record)}\n\n" * 2
    assert words(text) == [[word]] * 2
    assert noted in note(text) if noted else not note(text)


def test_json_lines_with_other_keys():
    text = '{"toks": ["a"], "ptb": ["DT"]}\n{"toks": []}\n{"toks": ["b"]}\n'
    assert words(text, format="jsonl", columns="form=toks,xpos=ptb") == [["a _ _ DT _"], ["b _ _ _ _"]]


@given(st.lists(st.tuples(values, values), min_size=1), st.booleans())
def test_json_escapes(pairs, ensure_ascii):
    forms, lemmas = zip(*pairs, strict=True)
    text = json.dumps({"tokens": forms, "lemmas": lemmas}, ensure_ascii=ensure_ascii)
    assert [word[:2] for word in sentences(text)[0].words] == pairs


PLUS = "# global.columns = FORM XPOS MY:NOTE\r\n# text = Der #\r\n"
PLUS += "Der\tX\tkept\r\n#\tXY\t_\r\n\r\n1\tCARD\t_\r\n1\t_\t_\r\n"


def test_conllu_plus_without_ids():
    assert words(PLUS) == [["Der _ _ X _", "# _ _ XY _"], ["1 _ _ CARD _", "1 _ _ _ _"]]
    assert words("# global.columns = FORM\n# a note\n#\na\n") == [["# _ _ _ _", "a _ _ _ _"]]
    later = "# global.columns = FORM ID\nzum\t1-2\nzu\t1\ndem\t2\n"
    assert words(later) == [["zu _ _ _ _", "dem _ _ _ _"]] and sentences(later)[0].joined() == "zum"


def test_tagging_published_formats(cli):
    cli("train", "lookup", "--train", NEWS, "--tasks", "pos,lemma", "--pos", "xpos", "--out", "m")
    write("in/a.conllup", PLUS), write("in/b.jsonl", '{"tokens": ["Der"]}\n'), write("in/c.export", NEGRA)
    cli("tag", "m", "in", "-o", "out")
    assert sorted(file.name for file in Path("out").iterdir()) == ["a.conllup", "b.conllu", "c.conllu"]
    lines = Path("out/a.conllup").read_bytes().decode().split("\r\n")
    assert lines[:3] == ["# global.columns = FORM XPOS MY:NOTE LEMMA", "# text = Der #", "Der\tART\tkept\tder"]
    assert load("out/a.conllup").sentences() == [["Der", "#"], ["1", "1"]]
    assert load("out/b.conllu")["xpos"][0] == "ART"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WEBANNO.replace("\tHaus\t", "\t"), "a.txt:13: 13 columns where the header's layers make 14"),
        (WEBANNO + "stray\n", "a.txt:20: 'stray' is no row of WebAnno TSV"),
        (WEBANNO + SMALL_WEBANNO.format("POS|PosValue", "X"), "a.txt:25: the layers have changed"),
        (NEGRA.replace("\tHaus\t", "\t"), "a.txt:7: the row of 'Häuser' does not have format 4's columns"),
        (NEGRA.replace("#EOS 1\n", ""), "a.txt:6: this sentence has no #EOS"),
        (NEGRA.replace("#EOT", "EOT"), "a.txt:3: this table has no #EOT"),
        (NEGRA + "stray\n", "a.txt:13: 'stray' stands outside any sentence"),
        ('{"tokens": ["a"]}\n{"tokens": ["a", "b"], "upos": ["X"]}', "a.txt:2: upos has 1 item for 2 tokens"),
        ('{"tokens": ["a"]}\n{"tokens": ["a"', "a.txt:2: broken JSON"),
        ('{"tokens": ["a"]}\n{"tokens": "a b"}', "a.txt:2: no list called tokens"),
        ('{"tokens": ["a"]}\n' + "[" * 100_000, "a.txt:2: JSON that is too deep"),
        ('{"tokens": [{"text": "a"}]}', 'a.txt:1: tokens holds {"text": "a"}'),
        ('{"tokens": ["\\ud800"]}', "which is no character"),
        ('{"text": "Some prose."}', "this is JSON without a list of tokens"),
        (PLUS + "stray\n", "a.txt:8: 1 column where # global.columns names 3"),
        (PERSEUS.replace('"it"', '""'), "a.txt:4: a word with an empty form"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_input_gets_one_clear_error(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        words(content)
