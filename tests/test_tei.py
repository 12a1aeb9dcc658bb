"""TEI: reading, writing back, tokenizing in place, and new documents."""

import gzip
import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from helpers import NEWS, annotated_batches, conllu, contents, load, write
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.formats.tei import TEI, encoding, parsing, walking
from evalkit.corpora.formats.tei.elements import ALLOWED_IN_PC, ALLOWED_IN_W, NAMESPACE, TAKE_WORDS
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.errors import InputError
from evalkit.tokenizer import Tokenizer

START = f'<TEI xmlns="{NAMESPACE}"><teiHeader><title>A <w>title</w>.</title></teiHeader><text><body>'
END = "</body></text></TEI>"


def tei(body, prolog=""):
    return prolog + START + body + END


def marked(text):
    return " ".join(f"<w>{form}</w>" for form in text.split())


def source(document, name="a.xml", **options):
    return Source.of(write(name, document), ReadOptions(**options), allow_text=True)


def words(document):
    return [word for sentence in source(document).sentences() for word in sentence.words]


def forms(document):
    return ["|".join(word[0] for word in sentence.words) for sentence in source(document).sentences()]


def annotated(found, tokenizer, fields):
    """Each field is one value for all words, or a function of the form."""
    found = replace(found, format=found.format.with_tokenizer(lambda: tokenizer or Tokenizer.default()))
    functions = {name: new if callable(new) else lambda _, new=new: new for name, new in fields.items()}
    return Annotated(found.path, found.encoding, found.format, list(fields), annotated_batches(found, functions))


def tagged(document, tokenizer=None, format=None, **fields):
    new, stream = annotated(source(document, format=format), tokenizer, fields), BytesIO()
    new.format.write_back(new, stream)
    return stream.getvalue()


def tagged_body(body, *options, **fields):
    document = tagged(tei(body), *options, **fields).decode()
    assert document.startswith(START) and document.endswith(END)
    return document[len(START) : -len(END)]


def converted(text, name="a.conllu"):
    stream = BytesIO()
    TEI.write(annotated(source(text, name), None, {}), stream)
    return stream.getvalue()


def test_attributes_are_the_fields():
    body = """<p><w lemma="rex" pos="NOUN" msd="Case=Abl">rege</w> <w pos="ADV" msd="">non</w>
    <w msd="MORPH=empty">et</w><pc pos="PUNCT">.</pc></p>"""
    (sentence,) = source(tei(body)).sentences()
    assert sentence.words == [
        ("rege", "rex", "NOUN", "_", "Case=Abl"),
        ("non", "_", "ADV", "_", "_"),
        ("et", "_", "_", "_", "_"),
        (".", "_", "PUNCT", "_", "_"),
    ]
    assert sentence.lines == [1, 1, 2, 2] and sentence.joined() == "rege non et."
    assert words(tei('<p><w pos="NN">Haus</w></p>')) == [("Haus", "_", "_", "NN", "_")]


@pytest.mark.parametrize(
    ("content", "form"),
    [
        ("<hi>c</hi>e<choice><orig>ſ</orig><reg>s</reg></choice>", "ces"),
        ("<choice>\n <abbr>dns</abbr> <expan>d<ex>omi</ex>n<am>~</am><ex>u</ex>s</expan>\n</choice>", "dominus"),
        ("<choice><sic>teh</sic><corr>the</corr></choice>", "the"),
        ("<choice><sic>a</sic><orig>b</orig></choice>", "a"),
        ("<abbr>Dr.</abbr>", "Dr."),
        ("<orig>ſ</orig>i<orig>\u0301</orig>", "ſi"),
        ("r<subst><del>a</del> <add>e</add></subst>x<note>so the <w>MS</w></note>", "rex"),
        ("r<restore><del>e</del></restore>x", "rex"),
        ("r<app><rdg>a</rdg><rdgGrp><lem>e</lem><rdg>o</rdg></rdgGrp></app>x", "rex"),
        ('Wor-\n  <lb break="no"/>te', "Worte"),
        ("Nord-<lb/>Amerika", "Nord-Amerika"),
        ("\n  <hi>a</hi>\n  <hi>b</hi>\n", "ab"),
        ("New\n  York", "New York"),
        ("a&amp;<![CDATA[<b>]]>&#233;<!-- c -->", "a&<b>é"),
    ],
)
def test_markup_in_a_word(content, form):
    assert forms(tei(f'<p><w norm="other">{content}</w></p>')) == [form]


@pytest.mark.parametrize(
    ("body", "sentences"),
    [
        (f"<p>{marked('a . b')}<pc>?</pc><pc>)</pc>{marked('c')}</p>", ["a|.", "b|?|)", "c"]),
        (f"<p><s>{marked('a . b')}</s><s>{marked('c')}</s></p>", ["a|.|b", "c"]),
        ("<p><w>a</w>, <w>b</w>. <w>c</w></p>", ["a|b", "c"]),
        ("<head><w>a</w></head><lg><l><w>b</w></l><l><w>c</w></l></lg>", ["a", "b|c"]),
        ('<l><s part="I"><w>a</w></s></l><l><s part="F"><w>b</w></s><s><w>c</w></s></l>', ["a|b", "c"]),
        (f"<p><s><w>a</w><note><p>{marked('x . y')}</p></note> <w>b</w></s></p>", ["a|b", "x|.", "y"]),
        ('<l><w part="I">Wor-</w></l><l><lb/><w part="F">te</w> <w>b</w></l>', ["Worte|b"]),
        ("<p><w>a</w><del><w>x</w></del><fw><w>x</w></fw><w><gap/></w><w>b</w></p>", ["a|b"]),
        ("<p><app><rdg><w>x</w></rdg><lem><w>a</w></lem></app><app><rdg><w>b</w></rdg></app></p>", ["a|b"]),
    ],
)
def test_sentences_of_marked_words(body, sentences):
    assert forms(tei(body)) == sentences


def test_nested_words():
    body = """<p><w>zum<w norm="zu" pos="ADP"/><w norm="dem" pos="DET"/></w>
    <w pos="NOUN"><w>Haus</w><w>tor</w></w></p>"""
    (sentence,) = source(tei(body)).sentences()
    assert [word[0] + "/" + word[2] for word in sentence.words] == ["zu/ADP", "dem/DET", "Haustor/NOUN"]
    assert sentence.tokens() == [("zum", 0, 2), ("Haustor", 2, 1)]
    assert re.findall('lemma="(.*?)"', tagged_body(body, lemma=str)) == ["zu", "dem", "Haustor"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('<w join="right">l\'</w>\n<w>an</w>\n<pc join="left">,</pc>\n<w>b</w>', "l'an, b"),
        ("<w>a</w><w>b</w><w>c</w>", "a b c"),
        ("<w>a</w><note> <w>x</w> </note><pc>,</pc><lb/><w>b</w> <w>c</w>", "a, b c"),
    ],
)
def test_spacing(body, text):
    assert next(source(tei(f"<p>{body}</p>")).sentences()).joined() == text


def test_each_text_is_a_document():
    one = "<TEI><teiHeader/><text><body><p><w>a</w></p><p><w>b</w></p></body></text></TEI>"
    sentences = source(f"<teiCorpus>{one}{one}</teiCorpus>").sentences()
    assert [(one.opens_document, one.opens_paragraph) for one in sentences] == [(True, True), (False, True)] * 2


def test_what_is_passed_over_is_counted():
    note = source(tei(f"<p>{marked('alpha beta')} <del><w>x</w></del> so on <idno>7</idno></p>")).format.note
    assert "1 word in elements where TEI allows no <w>" in note
    assert "2 words of text outside <w>" in note and "1 <w> or <pc>" in note
    assert source(tei("<p><w>a</w></p>")).format.note is None


def test_an_edition_gives_the_words_of_its_table(real):
    name = "geste-transcr_Asprem_C"
    rows = [line.split("\t") for line in (real / "formats" / f"{name}.tsv").read_text().splitlines()[1:]]
    corpus = load(real / "formats" / f"{name}.xml")
    assert corpus["form"].strings() == [row[0] for row in rows]
    assert corpus["lemma"].strings() == [row[1] for row in rows]


UNTIDY = """<?xml version='1.0' encoding='{}'?>\r
<!DOCTYPE t:TEI SYSTEM "tei.dtd" [<!ENTITY e "é">]><?style a?>\r
<t:TEI xmlns:t="http://www.tei-c.org/ns/1.0"><!-- <w>no</w> --><t:text><t:p>\r
<t:w\r
  lemma = '{}' xml:id="a>b" n=' pos="x"'{} >caf&e;</t:w >&#32;<t:w{}>&#xE4;&ouml;ü</t:w></t:p></t:text></t:TEI>\r
"""


@pytest.mark.parametrize(
    ("declared", "codec", "mark"),
    [("UTF-8", "utf-8", ""), ("UTF-8", "utf-8", "\ufeff"), ("UTF-16", "utf-16-le", "\ufeff"),
     ("UTF-16", "utf-16-be", "\ufeff"), ("ISO-8859-1", "latin-1", "")],
)  # fmt: skip
def test_only_the_attributes_change(declared, codec, mark):
    document = (mark + UNTIDY.format(declared, "old", "", "")).encode(codec)
    assert forms(document) == ["café|äöü"]
    output = tagged(document, lemma="<ω'&\">", upos="X")
    expected = UNTIDY.format(
        declared, "&lt;ω&apos;&amp;&quot;&gt;", ' pos="X"', ' lemma="&lt;ω\'&amp;&quot;&gt;" pos="X"'
    )
    assert output == (mark + expected).encode(codec, "xmlcharrefreplace")
    assert words(output)[0] == ("café", "<ω'&\">", "X", "_", "_")


@pytest.mark.parametrize(
    ("old", "fields", "new"),
    [
        ('lemma="a" pos="X" msd="A=b"', {"lemma": None, "upos": "ADV", "feats": None}, 'lemma="a" pos="ADV" msd="A=b"'),
        ('pos="X" msd="A=b"', {"feats": "_"}, 'pos="X" msd=""'),
        ('n="1"', {"xpos": "NN", "feats": "_"}, 'n="1" pos="NN"'),
        ('n="1"', {"upos": "X", "xpos": "a|b", "feats": "A=b"}, 'n="1" pos="X" msd="XPosTag=a%7Cb|A=b"'),
        ('pos="NE"', {"upos": "NOUN", "xpos": "NN"}, 'pos="NN" msd="UPosTag=NOUN"'),
        ('pos="NE" msd="A=b"', {"upos": "NOUN"}, 'pos="NE" msd="UPosTag=NOUN|A=b"'),
        ('pos="NE" msd="UPosTag=X|A=b"', {"feats": "A=c"}, 'pos="NE" msd="UPosTag=X|A=c"'),
    ],
)
def test_where_each_field_goes(old, fields, new):
    assert tagged_body(f"<p><w {old}>a</w></p>", **fields) == f"<p><w {new}>a</w></p>"
    (word,) = words(tei(f"<p><w {new}>a</w></p>"))
    read = dict(zip(("form", "lemma", "upos", "xpos", "feats"), word, strict=True))
    assert all(read[name] == value for name, value in fields.items() if value)


@pytest.mark.parametrize(
    ("before", "after", "sentences"),
    [
        ("Es war. Ja", "[Es] [war]{.} [Ja]", ["Es|war|.", "Ja"]),
        ("a<note>So.</note>, b", "[a]<note>[So]{.}</note>{,} [b]", ["a|,|b", "So|."]),
        ("<hi>W</hi>ort <hi>ä b</hi>", "[<hi>W</hi>ort] <hi>[ä] [b]</hi>", ["Wort|ä|b"]),
        ('Wor-\n<lb break="no"/> te a<lb/>b', '[Wor-\n<lb break="no"/> te] [a]<lb/>[b]', ["Worte|a|b"]),
        ('Wo<pb break="no"/><fw>12</fw>rt', '[Wo<pb break="no"/><fw>12</fw>rt]', ["Wort"]),
        ("<hi>ein Wo</hi>rt", '<hi>[ein] <w part="I">Wo</w></hi><w part="F">rt</w>', ["ein|Wort"]),
        ("<name>Karl</name>s", '<name><w part="I">Karl</w></name><w part="F">s</w>', ["Karls"]),
        ("<choice><sic>x</sic><corr>a</corr></choice>", "<choice><sic>x</sic><corr>[a]</corr></choice>", ["a"]),
        ("a<choice><reg>s</reg><orig>ſ</orig></choice>", "[a<choice><reg>s</reg><orig>ſ</orig></choice>]", ["as"]),
        ("<g>ſ</g>o <ex>et</ex>", "[<g>ſ</g>o] [<ex>et</ex>]", ["ſo|et"]),
        ("a<formula>x y</formula>b <idno>1</idno>", "[a]<formula>x y</formula>[b] <idno>1</idno>", ["a|b"]),
        ('a <m:p xmlns:m="m">x</m:p> <del>y</del>', '[a] <m:p xmlns:m="m">x</m:p> <del>y</del>', ["a"]),
        ("<l>a</l><l>b</l>", "<l>[a]</l><l>[b]</l>", ["a|b"]),
        ("a<list><item>b</item></list>", "[a]<list><item>[b]</item></list>", ["a", "b"]),
        ("&#228;h &amp; b", "[&#228;h] {&amp;} [b]", ["äh|&|b"]),
        ("Ein <w>a</w> langer Text", "[Ein] [a] [langer] [Text]", ["Ein|a|langer|Text"]),
    ],
)  # fmt: skip
def test_tokenizing_in_place(before, after, sentences):
    after = after.translate(str.maketrans({"[": "<w>", "]": "</w>", "{": "<pc>", "}": "</pc>"}))
    assert tagged_body(f"<p>{before}</p>") == f"<p>{after}</p>"
    assert forms(tei(f"<p>{before}</p>")) == forms(tei(f"<p>{after}</p>")) == sentences


def test_new_words_take_the_prefix_of_tei():
    document = f'<t:TEI xmlns:t="{NAMESPACE}"><t:text><t:p>%s</t:p></t:text></t:TEI>'
    assert tagged(document % "a", lemma="b").decode() == document % '<t:w lemma="b">a</t:w>'


def test_a_new_multiword_token():
    class Splitting:
        def split(self, text):
            return Tokenizer.default().split(text)._replace(multiwords={0: ["zu", "dem"]})

    body = tagged_body("<p>zum Zug</p>", Splitting(), lemma=str.upper)
    assert body == '<p><w>zum<w norm="zu" lemma="ZU"/><w norm="dem" lemma="DEM"/></w> <w lemma="ZUG">Zug</w></p>'
    assert forms(tei(body)) == ["zu|dem|Zug"]


def test_a_mostly_tokenized_document_keeps_its_words_unless_asked():
    body = "<head>So</head><p><w>alpha</w></p>"
    assert tagged_body(body) == body
    assert tagged_body(body, None, "tei-text") == "<head><w>So</w></head><p><w>alpha</w></p>"


def test_a_long_paragraph_is_read_in_passages(monkeypatch):
    body = "<p>" + "Ein <hi>W</hi>ort<note>so</note> steht hier.\n" * 50 + "</p>"
    whole = tagged_body(body, lemma=str)
    monkeypatch.setattr(walking, "_PASSAGE", 40)
    monkeypatch.setattr(parsing, "_CHUNK", 7)
    assert tagged_body(body, lemma=str) == whole
    assert forms(tei(body)) == ["Ein|Wort|steht|hier|.", "so"] * 50


_TEXT = st.sampled_from(
    ["ab", "Cd", "é", "𐌰", "\u0301", "-", ".", ",", " ", " ", "\n", "\r\n", "\u00a0", "&amp;", "&#65;", "&two;",
     "<![CDATA[x <y]]>", "<!-- c -->", "<lb/>", '<lb break="no"/>', "<pb/>", "<gap/>", "<g>q</g>", "<w>ef</w>",
     "<formula>1 + 1</formula>", "<idno>7</idno>"]
)  # fmt: skip
_AROUND = st.sampled_from(
    ["<hi>%s</hi>", "<name>%s</name>", "<note>%s</note>", "<q>%s</q>", "<del>%s</del>", "<l>%s</l>",
     "<choice><orig>o</orig><reg>%s</reg></choice>", "<app><lem>%s</lem><rdg>r</rdg><note>n</note></app>"]
)  # fmt: skip
_CONTENT = st.recursive(
    _TEXT, lambda inner: st.builds(str.__mod__, _AROUND | st.just("%s"), st.lists(inner, max_size=6).map("".join))
)


@settings(max_examples=80)
@given(st.lists(_CONTENT, max_size=10).map("".join))
def test_the_text_stays_and_tagging_again_changes_nothing(content):
    document = tei(f"<p>{content} So</p>", '<!DOCTYPE TEI [<!ENTITY two "u v">]>').encode()
    output = tagged(document, None, "tei-text", lemma=str)
    before, after = etree.fromstring(document), etree.fromstring(output)
    assert after.xpath("string()") == before.xpath("string()")
    added = rb"]]>|<!\[CDATA\[|</?(w|pc)\b[^>]*>"
    assert re.sub(added, b"", output) == re.sub(added, b"", document)
    for word in after.iterfind("{*}text//{*}*"):
        if allowed := {"w": ALLOWED_IN_W, "pc": ALLOWED_IN_PC}.get(etree.QName(word).localname):
            assert etree.QName(word.getparent()).localname in TAKE_WORDS | {"del"}
            assert {etree.QName(child).localname for child in word.iterfind("{*}*")} <= allowed
    assert all(form == lemma for form, lemma, *_ in words(output))
    assert tagged(output, lemma=str) == output


def test_a_new_document():
    text = (
        "1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_\n1\tzu\tzu\tADP\t_\t_\t_\t_\t_\t_\n2\tdem\tder\tDET\tART\tCase=Dat\t_\t_\t_\t_\n"
        "3\t<&>\t_\tX\t_\t_\t_\t_\t_\tSpaceAfter=No\n4\t.\t.\tPUNCT\t_\t_\t_\t_\t_\t_\n\n"
    )
    assert (
        '<s><w>zum<w norm="zu" lemma="zu" pos="ADP"/>'
        '<w norm="dem" lemma="der" pos="DET" msd="XPosTag=ART|Case=Dat"/></w> '
        '<w pos="X" join="right">&lt;&amp;&gt;</w><pc lemma="." pos="PUNCT">.</pc></s>'
    ) in converted(text).decode()


def test_a_new_document_reads_back_as_the_same_corpus():
    def shapes(path):
        sentences = Source.of(path).sentences()
        return [(one.words, one.multiwords, one.spaces_after, one.opens_document) for one in sentences][:-1]

    assert shapes(write("b.xml", converted(NEWS.read_text()))) == shapes(NEWS)
    assert contents(load("b.xml")) == contents(load(NEWS))


def test_a_character_that_xml_cannot_hold():
    with pytest.raises(InputError, match=r"a.conllu:2: .*U\+0001, which XML cannot hold"):
        converted(conllu([["a"], ["b\x01c"]]))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (tei("\n<p>a</q>"), "a.xml:2: broken XML: mismatched tag"),
        (START + "\n<p><w>a</w>", "a.xml:2: broken XML"),
        (tei("<p>a&own;</p>"), "undefined entity"),
        (tei("<p>a&own;</p>", '<!DOCTYPE TEI SYSTEM "a.dtd">'), "&own; is not declared"),
        (tei('<p><w lemma="&own;">a</w></p>', '<!DOCTYPE TEI SYSTEM "a.dtd">'), "&own; in an attribute"),
        (tei("<p>&own;</p>", '<!DOCTYPE TEI [<!ENTITY own SYSTEM "a.txt">]>'), "stands for another file"),
        (tei("<p>&b;</p>", '<!DOCTYPE TEI [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>'), "holds markup or other entities"),
        (tei("&a;" * 2000, f'<!DOCTYPE TEI [<!ENTITY a "{"x" * 2000}">]>'), "expands to more text"),
        (tei("<hi>" * 1000), "nested more than 1,000 deep"),
        (tei("\n<p>é</p>").encode("latin-1"), "a.xml:2: not utf-8 text. Declare"),
        (tei("<p>é</p>", '<?xml version="1.0" encoding="latin1"?>'), "declares the encoding latin1, but"),
        (tei("", '<?xml version="1.0" encoding="hex"?>'), "the encoding hex is unknown"),
    ],
    ids=range(12),
)
def test_bad_input(document, message):
    write("a.dtd", '<!ENTITY own "read">'), write("a.txt", "read")
    with pytest.raises(InputError, match=message):
        words(document)


def test_limits_of_size(monkeypatch):
    monkeypatch.setattr(parsing, "LARGEST_UNIT", 2**20)
    with pytest.raises(InputError, match="choice or app of more than 1 MiB"):
        source(tei(f"<p><w>{'a' * 2**21}</w></p>"))
    monkeypatch.setattr(encoding, "LARGEST_DOCUMENT", 2**20)
    with pytest.raises(InputError, match="document of more than 1 MiB"):
        source(gzip.compress(tei(" " * 2**21).encode()), "a.xml.gz")


def test_commands(cli):
    cli("train", "lookup", "--train", NEWS, "--out", "m")
    text = write("text.xml", tei("<p>Der Zug fährt zum <hi>B</hi>ahnhof.</p>"))
    assert "no annotated <w> elements" in cli("train", "lookup", "--train", text, "--out", "n", code=1).stderr
    cli("tag", "m", text, "-o", "once.xml")
    cli("tag", "m", "once.xml", "-o", "twice.xml")
    assert Path("once.xml").read_bytes() == Path("twice.xml").read_bytes()
    (sentence,) = Source.of(Path("once.xml")).sentences()
    assert sentence.joined() == "Der Zug fährt zum Bahnhof." and sentence.words[1][:3] == ("Zug", "Zug", "NOUN")
    assert "\tZug\tZug\tNOUN\t" in cli("tag", "m", text).stdout
    assert "no attribute for --confidence" in cli("tag", "m", text, "--confidence", "--to", "tei", code=1).stderr

    cli("tag", "m", NEWS, "-o", "news.xml")
    cli("tag", "m", NEWS, "-o", "news.conllu")
    assert contents(load("news.xml")) == contents(load("news.conllu"))


def test_features_that_are_right_keep_their_order():
    body = '<p><w msd="N=s|C=r">a</w> <w msd="MORPH=empty">b</w> <w msd="N=p|C=r">c</w></p>'
    assert tagged_body(body, feats=lambda form: "_" if form == "b" else "C=r|N=s") == body.replace("N=p|C=r", "C=r|N=s")


def test_a_loose_dot_ends_no_sentence_where_the_punctuation_is_marked():
    body = "<p><w>en</w> <w>.I.</w>. <w>jardin</w><pc>.</pc> <w>La</w><pc>.</pc></p>"
    assert forms(tei(body)) == ["en|.I.|jardin|.", "La|."]


LATIN = "In nomine domini regnante domno Karolo rege "


def test_the_editors_language_is_left_alone_and_counted():
    preface = '<div xml:lang="en-GB"><p>A preface</p></div>'
    note = '<note xml:lang="EN">the king</note>'
    body = f'{preface}<div xml:lang="la"><p>{LATIN * 2}<foreign xml:lang="grc">λόγος</foreign>{note} anno</p></div>'
    annotated = tagged_body(body, lemma="x")
    assert preface in annotated and note in annotated and annotated.count("<w ") == 16
    assert "4 words whose xml:lang is en" in source(tei(body)).format.note
    assert tagged_body(annotated, lemma="x") == annotated
    assert tagged_body(body, None, "tei-text", lemma="x").count("<w ") == 20


@pytest.mark.parametrize(("kind", "n_words"), [("translation", 7), ("part", 7 + 12)])
def test_a_longer_text_in_another_language_is_read_unless_it_is_a_translation(kind, n_words):
    english = "in the name of the lord in the reign of king Charles"
    body = f'<div xml:lang="la"><p>{LATIN}</p></div><div type="{kind}" xml:lang="en"><p>{english}</p></div>'
    assert len(words(tei(body))) == n_words


def test_marked_words_are_read_in_any_language():
    body = f'<p xml:lang="la">{marked(LATIN)}</p><p xml:lang="grc"><w>λόγος</w> καί</p>'
    assert [word[0] for word in words(tei(body))] == [*LATIN.split(), "λόγος"]


ENGLISH = "in the name of the lord " * 10


@pytest.mark.parametrize(
    ("root", "body"),
    [
        ("", '<div type="edition" xml:lang="la"><p>{0}</p></div><div type="history" xml:lang="en"><p>{1}</p></div>'),
        ("", '<div xml:lang="la"><p>{0}</p></div><div type="Commentary" xml:lang="en"><p>{1}</p></div>'),
        ("en", '<head>A long title</head><div xml:lang="la"><p>{0}</p></div><div type="transl"><p>{1}</p></div>'),
        ("en", '<div type="edition"><p>{0}</p></div><div type="translation" xml:lang="en"><p>{1}</p></div>'),
        ("", '<div xml:lang="la"><p>{0}</p><quote xml:lang="grc"><p>λόγος</p></quote></div>'),
    ],
)
def test_only_the_edition_is_read(root, body):
    document = f'<teiCorpus xml:lang="{root}">{tei(body.format(LATIN, ENGLISH))}</teiCorpus>'
    assert [word[0] for word in words(document)] == LATIN.split()


def test_a_marked_passage_is_read_where_the_main_texts_language_is_not_known():
    document = tei(f'<p>{LATIN * 5}</p><p xml:lang="la">amen</p>').replace("<TEI ", '<TEI xml:lang="en" ')
    assert len(words(document)) == 7 * 5 + 1
