import re
from datetime import date, time
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from helpers import contents, load, write
from openpyxl import Workbook, load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.datavalidation import DataValidation
from test_tables import sentences_of, tagged

from evalkit import InputError
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.workbook import writing
from evalkit.corpora.formats.workbook.number_formats import shown

SHEET = "xl/worksheets/sheet1.xml"
WORDS = [["form", "lemma"], ["Haus", "old"], ["da", "old"]]


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book, name="a.xlsx"):
    book.save(content := BytesIO())
    return write(name, content.getvalue())


def parts_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def edited(path, old, new, part=SHEET):
    """For what openpyxl does not write."""
    parts = parts_of(path)
    parts[part], count = re.subn(old, new, parts.get(part, ""), count=1)
    assert count
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def values(path, sheet=0):
    return [list(row) for row in load_workbook(path).worksheets[sheet].values]


def test_a_workbook_is_read_like_any_table():
    rich = CellRichText("Hä", TextBlock(InlineFont(b=True), "user"))
    rows = [["Psalter"], [], [None, "Word", "POS"], [None, rich, "NN"], [], [None, "New York", None, "aside"]]
    path = saved(book_of(Cover=[["My edition"], ["Made in", 2024]], Text=rows, Empty=[]))
    assert contents(load(path)) == {"form": [["Häuser"], ["New York"]], "xpos": [["NN"], [""]]}
    assert list_sources(path).notes == [f"Read the words in sheet 'Text', and passed over sheet 'Cover': {path}."]


def test_columns_can_be_named_or_told_by_content():
    path = saved(book_of(A=[[None, "Häuser", "NN", "Haus"], [None, "stehen", "VV", "stehen"]]))
    assert load(path, columns="_,form,_,lemma,feats").sentences("lemma") == [["Haus", "stehen"]]
    assert load(path).sentences("xpos") == [["NN", "VV"]]


def test_cells_are_read_as_they_are_shown():
    cells = [(12, "General"), (2.5, "0.00"), (0.5, "0%"), (date(2024, 3, 1), "d-mmm"), (time(9, 5), "h:mm")]
    book = book_of(A=[["form", "pos"], *([value] for value, _ in cells), [True], ["#N/A"], ["=1+1"], ["=A2*2"]])
    for row, (_, code) in enumerate(cells, 2):
        book["A"].cell(row, 1).number_format = code
    path = edited(saved(book), r"<f>A2\*2</f><v ?(/|></v)>", "<f>A2*2</f><v>24</v>")
    assert sentences_of(path) == "12 2.50 50% 1-Mar 9:05 TRUE #N/A =1+1 24"


@pytest.mark.parametrize(
    ("number", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (-1234.5, "#,##0", "-1,235"),
        (-5, "0;[Red](0)", "(5)"),
        (0.5, "#.##", ".5"),
        (1200, "0.00E+00", "1.20E+03"),
        (0.5, "# ?/?", "1/2"),
        (2.75, "# ??/??", "2 3/4"),
        (3, r"0.00\ [$€-407]", "3.00 €"),
        (3, '0" days"', "3 days"),
        (1234, "00-00", "12-34"),
        (5, "@", "5"),
        (45352, "dd.mm.yyyy", "01.03.2024"),
        (45352.75, "dddd, mmmm d h:mm AM/PM", "Friday, March 1 6:00 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (1e20, "d-mmm", "1E+20"),
    ],
)
def test_number_formats(number, code, text):
    assert shown(number, code) == text


def test_only_the_predicted_cells_change():
    book = book_of(Text=[["form", "lemma", "folio"], ["Haus", "old", 12], [], ["=A1", None, "1v"]], Counts=[[1], [2]])
    sheet, chart = book["Text"], BarChart()
    sheet["A4"].data_type = "s"
    sheet["B2"].font = sheet["C1"].font = Font(bold=True)
    sheet["A2"].comment = Comment("unsure", "me")
    sheet.column_dimensions["B"].width = 33
    sheet.add_data_validation(DataValidation("list", '"a,b"', sqref="B2:B9"))
    chart.add_data(Reference(book["Counts"], 1, 1, 1, 2))
    sheet.add_chart(chart, "H2")
    path = saved(book)
    output = tagged(path)
    assert values(output)[:2] == [["form", "lemma", "folio", "xpos"], ["Haus", "haus", 12, "NN"]]
    sheet = load_workbook(output)["Text"]
    assert (sheet["B4"].value, sheet["B4"].data_type) == ("=a1", "s")
    assert sheet["B2"].font.bold and sheet["D1"].font.bold and sheet.column_dimensions["B"].width == 33
    assert load_workbook(output, read_only=True)["Text"].max_column == 4
    before, after = parts_of(path), parts_of(output)
    assert before.pop(SHEET).partition("</sheetData>")[2] == after.pop(SHEET).partition("</sheetData>")[2]
    assert before == after and "xl/charts/chart1.xml" in after


def test_every_sheet_with_words_is_a_document():
    book = book_of(A=WORDS, Notes=[["see A"]], B=[["folio", "word"], ["1r", "Zug"]], Old=WORDS)
    book["Old"].sheet_state = "hidden"
    path = saved(book)
    assert "sheets 'A' and 'B', and passed over sheets 'Notes' and 'Old'" in list_sources(path).notes[0]
    output = tagged(path, "lemma")
    assert values(output, 2) == [["folio", "word", "lemma"], ["1r", "Zug", "zug"]] and values(output, 3) == WORDS
    assert [sentence.opens_document for sentence in Source.of(output).sentences()] == [True, True]
    header, *_, last = tagged(path, "lemma", "out.csv").read_text().splitlines()
    assert header == "document,sentence,id,form,lemma,upos,xpos,feats,folio,sheet,misc"
    assert last == "2,2,1,Zug,zug,_,_,_,1r,B,_"


def test_merged_cells():
    book = book_of(A=[["form", "lemma", "folio"], ["Chapter one"], ["New", "city", "1r"], ["York"], ["da"]])
    for cells in ("A2:C2", "B3:B4", "C3:C5"):
        book["A"].merge_cells(cells)
    path = saved(book)
    assert contents(load(path)) == {"form": [["New", "York", "da"]], "lemma": [["city", "city", ""]]}
    assert "merged heading in row 2" in list_sources(path).notes[0]
    output = tagged(path, "lemma", lemma={"New": "new"}.get)
    assert [row[1] for row in values(output)] == ["lemma", None, "new", "city", None]
    assert sorted(map(str, load_workbook(output)["A"].merged_cells.ranges)) == ["A2:C2", "C3:C5"]
    assert tagged(path, "", "out.csv").read_text().splitlines()[1:4] == ["# Chapter one", "New,city,1r", "York,city,1r"]


def test_replacing_a_formula_leaves_the_others_whole():
    path = saved(book_of(A=WORDS))
    edited(path, '<c r="B2".*?</c>', '<c r="B2" t="str"><f t="shared" si="0" ref="B2:B3">A2</f><v>Haus</v></c>')
    edited(path, '<c r="B3".*?</c>', '<c r="B3" t="str"><f t="shared" si="0"/><v>da</v></c>')
    edited(path, "", "<calcChain/>", "xl/calcChain.xml")
    link = '<Relationship Id="c" Type="x/calcChain" Target="calcChain.xml"/>'
    edited(path, "(?=</Relationships>)", link, "xl/_rels/workbook.xml.rels")
    output = tagged(path, "lemma")
    assert values(output)[1:] == [["Haus", "haus"], ["da", "=A3"]]
    assert "calcChain" not in str(parts_of(output))


def test_the_kind_of_workbook_follows_its_name():
    with_macros = tagged(saved(book_of(A=WORDS, B=[["kept"]])), "lemma", "b.xlsm")
    assert "macroEnabled" in parts_of(with_macros)["[Content_Types].xml"]
    plain = tagged(with_macros, "lemma", "c.xlsx")
    assert "macroEnabled" not in parts_of(plain)["[Content_Types].xml"] and values(plain, 1) == [["kept"]]


@pytest.mark.parametrize("size", ["A1:A1", "A1:XFD1048576"])
def test_a_false_dimension_does_not_count(size):
    assert sentences_of(edited(saved(book_of(A=WORDS)), "A1:B3", size)) == "Haus da"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<worksheet", '<!DOCTYPE w [<!ENTITY a "aa">]><worksheet', "declares entities"),
        ("<sheetData>", "<sheetData>" + " " * 2**25, "unpack to"),
        ('<row r="3"', '<row r="99999999999"', "past Excel's 1,048,576"),
        ('r="B3"', 'r="XFD3"', "a.xlsx:3: sheet 'A' has a cell out of order, or past column 1,024"),
        ("</sheetData>", "", "a damaged workbook"),
        ('<c r="B3".*?</c>', '<c r="B3" t="s"><v>77</v></c>', "a.xlsx:3: sheet 'A' has a damaged cell"),
        ('<c r="B3".*?</c>', '<c r="B3"><f>A3</f></c>', "a.xlsx:3: in sheet 'A', the formula in B3 has no stored"),
        ('<c r="A3".*?</c>', "", "a.xlsx:3: in sheet 'A', a word with an empty form"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_workbooks_get_one_clear_error(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(edited(saved(book_of(A=WORDS)), old, new))


def test_a_cut_workbook_is_called_damaged():
    with pytest.raises(InputError, match="a damaged workbook"):
        load(write("b.xlsx", saved(book_of(A=WORDS)).read_bytes()[:-200]))


def test_more_rows_than_a_sheet_holds(monkeypatch):
    monkeypatch.setattr(writing, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="more rows than the 2 that a sheet holds"):
        tagged(write("a.csv", "form,lemma\na,\nb,\n"), to="out.xlsx")


def test_a_workbook_that_is_no_corpus_does_not_stop_a_folder():
    write("c/a.tsv", "form\tupos\nrege\tNOUN\n")
    book = Workbook()
    for row in (["Title", "Year", "Place"], ["Annals", 1200, "Rome"], ["Letters", 1300, "Paris"]):
        book.active.append(row)
    book.save("c/metadata.xlsx")
    listing = list_sources(Path("c"))
    assert [source.path.name for source in listing.sources] == ["a.tsv"] and "metadata.xlsx" in listing.notes[0]
