"""The report's PDFs and LaTeX."""

import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from helpers import NEWS, PROSE, load, write
from helpers import run as run_without_report

import evalkit
from evalkit.corpora.catalogue import ENTRIES
from evalkit.reports import figures, methods, typesetting
from evalkit.reports.blocks import Figure, Paragraph, Section, Table
from evalkit.reports.latex import latex_files
from evalkit.reports.latex.text import Typesetter
from evalkit.reports.methods import Methods, Reference, methods_of
from evalkit.reports.pdf import as_pdf, figure_as_pdf
from evalkit.training.registry import BUILT_IN

GREEK, CYRILLIC, ARABIC, CHINESE, KOREAN, GOTHIC = "Ἀθῆναι", "слово", "مَجمُوعَةٌ كبيرة", "中文", "한국어", "𐌲𐌿𐌸"
MARKUP = ["[x]", "*", r"\input{x}", "$&%#_{}~^", "^^M", '"<|>"', "--", "?`", "}", r"\\"]
WORDS = [*MARKUP, "Größe", "þæt", "ǫ", "ī", GREEK, CYRILLIC, ARABIC, CHINESE, KOREAN, GOTHIC, "a\u200db", "\x1b", "﷽"]


def output_of(*command, folder="."):
    if not shutil.which(command[0]):
        package = "poppler-utils" if command[0] == "pdftotext" else "texlive-latex-base"
        pytest.skip(f"needs {command[0]}, from Debian's {package}")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def text_of(pdf):
    return output_of("pdftotext", "-layout", pdf, "-")


def compiled(name, folder="."):
    """The text of the PDF, and the log. Everything must fit its page, and no letter may be lost."""
    output_of("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name, folder=folder)
    log = Path(folder, f"{name}.log").read_text(errors="replace")
    assert not re.findall(r"(?:Overfull|Missing character|pdfTeX warning|Font Warning).*", log)
    return text_of(Path(folder, f"{name}.pdf")), log


def in_plain_article(tables, size=10):
    """The tables go into a folder of their own, as they would in a paper."""
    for name, content in latex_files("", [Section("id", "Title", tables)], Methods([])).items():
        path = Path("run", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    inputs = "".join(rf"\input{{run/tables/{table.name}}}" for table in tables)
    write("paper.tex", rf"\documentclass[{size}pt]{{article}}\begin{{document}}{inputs}\end{{document}}")
    return compiled("paper")


@pytest.fixture
def machine_has_gothic(monkeypatch):
    """The machine's only font is one with Gothic letters."""
    if sys.platform != "linux":
        pytest.skip("sets the machine's fonts through fontconfig")
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    pen.lineTo((300, 700))
    pen.lineTo((500, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "a", "b", "c"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict(zip(map(ord, GOTHIC), "abc", strict=True)))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Wulfila", "styleName": "Regular", "psName": "Wulfila"})
    font.setupOS2()
    font.setupPost()
    Path("fonts").mkdir()
    font.save("fonts/wulfila.ttf")
    configuration = write("fonts.conf", f"<fontconfig><dir>{Path('fonts').resolve()}</dir></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(configuration))
    typesetting._fonts.cache_clear()
    yield
    typesetting._fonts.cache_clear()


@pytest.mark.parametrize("size", [10, 11, 12])
def test_any_table_fits_a_plain_article_and_loses_no_cell(size):
    numbers = {f"{WORDS[n % len(WORDS)]} system-{n}": [1000 * n + row for row in range(70)] for n in range(1, 31)}
    long_texts = ["W" * 2000, "Case=Nom|" * 60, f"{GREEK} " * 90, "Ж" * 300, f"{ARABIC} " * 40, CHINESE * 60]
    tables = [
        Table("words", "Line\nbreak", pd.DataFrame({"form": WORDS, GREEK: WORDS}), bold=[(14, "form")]),
        Table("large", "", pd.DataFrame({"task": "pos", "system": "tnt", **numbers}), group_columns=1),
        Table("long", "", pd.DataFrame({"M" * 500: long_texts, "b": long_texts, "n": 1}), bold=[(0, "b")]),
        Table(
            "headings", "", pd.DataFrame({f"{n} {text}": [1] for n in range(6) for text in ("i " * 99, KOREAN * 30)})
        ),
        Table("empty", "", pd.DataFrame(columns=["a", "b"])),
    ]
    text, log = in_plain_article(tables, size)
    assert "is missing" not in log and r"\input{x}" in text and "Größe" in unicodedata.normalize("NFC", text)
    assert GREEK in text and CYRILLIC in text and text.count("W") == 4000
    assert {f"{number:,}" for column in numbers.values() for number in column} <= set(text.split())
    parts = Path("run/tables/large.tex").read_text().split("\\midrule\n")[1:]
    assert len(parts) > 4 and all(part.startswith("  pos & tnt & ") for part in parts)


@pytest.mark.parametrize("size", ["footnotesize", "scriptsize"])
def test_no_sign_is_wider_than_its_estimate(size):
    typesetter = Typesetter("")
    signs = [sign for sign in map(chr, [*range(32, 127), *range(160, 0x2800)]) if "corpus" not in typesetter.line(sign)]
    boxes = (
        rf"\hbox to {typesetter.width(sign * 9, is_bold) + 0.1:.3f}em{{{typesetter.line(sign * 9, is_bold)}\hfil}}"
        for sign in signs
        for is_bold in (False, True)
    )
    write("signs.tex", "\n".join([rf"\documentclass{{article}}\begin{{document}}\{size}", *boxes, r"\end{document}"]))
    compiled("signs")


def test_a_table_that_is_copied_without_its_pictures_still_compiles():
    in_plain_article([Table("greek", "", pd.DataFrame({"form": [GREEK]}))])
    next(Path("run/tables").glob("text-*.pdf")).unlink()
    text, log = compiled("paper")
    assert "?" in text and "evalkit Warning" in log


def test_the_machines_fonts_are_used_and_missing_ones_are_named(machine_has_gothic):
    frame = pd.DataFrame({"form": [GOTHIC, GREEK, ARABIC, "a\u200db", CHINESE, KOREAN, "हिन्दी"]})
    Path("report.pdf").write_bytes(as_pdf("", [Section("id", "", [Table("forms", "", frame)])]))
    in_latex, _ = in_plain_article([Table("forms", "", frame)])
    for text in (text_of("report.pdf"), in_latex):
        assert GOTHIC in text and "Some characters (Chinese, Devanagari and Korean) are shown as" in text
    assert "U+4E2D" in in_latex
    assert b"Wulfila" in figure_as_pdf(figures.heatmap(pd.DataFrame({GOTHIC: [1.0]})))
    Path("report.pdf").write_bytes(as_pdf("", [Section("id", "", [Table("forms", "", frame[:4])])]))
    assert "Some characters" not in text_of("report.pdf")


def test_no_heading_or_caption_is_left_at_the_foot_of_a_page():
    def table(rows, columns=1):
        return Table("", "Caption", pd.DataFrame({f"column {n}": [1234.5] * rows for n in range(columns)}))

    figure = Figure("", "Caption", figures.heatmap(pd.DataFrame({"a": [1.0] * 4})))
    openings = [[table(8)], [table(30)], [table(80, 12)], [figure], [Paragraph("Introduction"), table(8)]]
    sections = [Section("", "Heading", [*blocks, table(rows)]) for rows in range(1, 60, 7) for blocks in openings]
    Path("report.pdf").write_bytes(as_pdf("Title", sections))
    pages = [page.split()[:-1] for page in text_of("report.pdf").split("\f")[:-1]]  # without the page's number
    assert not {page[-1] for page in pages} & {"Heading", "Introduction", "Caption"}
    cells = sum(block.frame.size for section in sections for block in section.blocks if isinstance(block, Table))
    assert sum(page.count("1,234.50") for page in pages) == cells


def test_main_tex_has_every_table_and_figure_and_the_methods():
    for path, name in ((NEWS, "tiger"), (PROSE, f"{CYRILLIC}_&_{CHINESE}")):
        text = path.read_text()
        for tag, word in zip(["NN", "ART", "ADJA", "VVFIN"], [GREEK, GOTHIC, r"\bye%", "مَجمُوعَةٌ"], strict=True):
            text = text.replace(f"\t{tag}\t", f"\t{word}\t")
        write(f"{name}.conllu", text)
    run = evalkit.run(
        corpus="tiger.conllu",
        test=f"{name}.conllu",
        systems="tnt,lookup,lemmagen",
        pos="xpos",
        folds=2,
        out="out",
        jobs=1,
    )
    assert not Path("out/results.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    for file in (*Path("out/tables").glob("*.csv"), Path("out/errors.csv")):
        assert file.read_bytes().startswith(b"\xef\xbb\xbf") and file.read_bytes().count(b"\xef\xbb\xbf") == 1

    paragraph = methods_of(run.manifest).text
    train_words, test_words = run.manifest.corpora[0].words, run.manifest.corpora[1].words
    assert f"trained on {train_words:,} words of tiger and tested on {test_words:,} words of {name}." in paragraph
    assert "tnt, a TnT-style hidden Markov model (Brants 2000)" in paragraph and "2 splits, holding out" in paragraph
    assert (
        "not those of the original program" in paragraph and f"evalkit {run.manifest.machine['evalkit']}" in paragraph
    )
    assert "TIGER" not in paragraph  # a file's name does not make it that corpus
    evalkit.add_corpus("tiger", NEWS)
    manifest = evalkit.run(corpus="tiger", systems="lookup", tasks="pos", folds=1, out="named", jobs=1).manifest
    assert "taken from TIGER (Brants et al. 2004)" in methods_of(manifest).text

    compiled("main", "out")
    assert "Warning" not in output_of("bibtex", "main", folder="out")
    compiled("main", "out")
    text, log = compiled("main", "out")
    assert "Warning" not in log and "[Brants, 2000]" in text and "statistical part-of-speech tagger" in text
    exhibits = [*Path("out/tables").glob("*.csv"), *Path("out/figures").glob("*.svg")]
    assert len(re.findall(r"(?:Table|Figure) \d+\. ", text)) == len(exhibits)
    assert all(f"[{file.stem}]" in text for file in exhibits) and GREEK in text


@pytest.mark.parametrize(("text", "overlap"), [(PROSE, "sentences of the test data"), ("a.txt", "no test sentence")])
def test_the_methods_state_the_resources_and_what_a_self_trained_system_is(text, overlap):
    write("a.txt", "Das ist neu .\n")
    lexicon = write("words/forms.tsv", "form\tupos\tlemma\nHaus\tNOUN\tHaus\n")
    settings = {"systems": "crf", "tasks": "pos", "lexicons": [lexicon], "unlabelled": text}
    paragraph = methods_of(run_without_report(train=NEWS, test=PROSE, **settings).manifest).text
    assert "each a MarMoT-style pruned conditional random field (Müller et al. 2013) that also learns from" in paragraph
    assert "The systems crf and crf without unlabelled text used the lexicon forms.tsv." in paragraph
    words = len(load(PROSE)) if text == PROSE else 4
    assert re.search(rf"unlabelled text has {words:,} words \(content hash \w+\), and includes {overlap}", paragraph)
    assert "They also build on" not in paragraph


def test_every_system_and_corpus_is_described_and_every_reference_is_cited():
    known = methods._KNOWN
    assert BUILT_IN.keys() <= known["own"].keys() | known["others"].keys() and known["corpora"].keys() == ENTRIES.keys()
    assert all("style" in text or "[" not in text for name, text in known["own"].items() if name != "lat with tagger")
    descriptions = " ".join(text for table in ("own", "others", "corpora") for text in known[table].values())
    assert {*re.findall(r"\[(\w+)\]", descriptions), "holm1979", "wilson1927"} == known["references"].keys()
    everything = Methods([[Reference.named(key)] for key in known["references"]])
    for name, content in latex_files("Title", [], everything).items():
        write(name, content)
    compiled("main")
    assert "Warning" not in output_of("bibtex", "main")
    assert "Juršič" in unicodedata.normalize("NFC", compiled("main")[0])
