"""The report's page, as a browser shows it."""

import re
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from browsing import PHONE
from helpers import NEWS, PROSE, conllu, with_column, write

import evalkit

FAILING = """
import evalkit

class Failing(evalkit.SimpleTagger):
    name = "failing"
    def train(self, sentences, tags): raise RuntimeError("no <b>ideas</b> in " + "a/long/path" * 12)
    def tag(self, learned, words): return words
"""
STUDY = f"""
corpus = "{NEWS.as_posix()}"
tasks = "pos"
folds = 1
systems = ["tnt", "perceptron", "auto"]
options.perceptron = {{ lexicons = ["{PROSE.as_posix()}"] }}
options.auto = {{ of = ["tnt", "lookup"] }}
sweeps.tuned = {{ system = "perceptron", epochs = [1, 2], words = [300] }}
"""
MARKUP = "</script><img/src=x>"


def german(home):
    """Two evaluations, whose files have the same name."""
    news = write(home / "news" / "test.conllu", NEWS.read_text())
    prose = write(home / "prose" / "test.conllu", PROSE.read_text())
    return {"corpus": news, "test": prose, "systems": "lookup,tnt,lemmagen", "pos": "xpos", "folds": 2}


def arabic(home):
    """The demo corpora in Arabic letters, with a vowel sign. Each sentence starts with markup in Latin letters."""
    letters = str.maketrans("abcdefghijklmnopqrstuvwxyzäöüß", "ابتثجحخدذرزسشصضطظعغفقكلمنهويءة")

    def form(cells):
        return MARKUP if cells[0] == "1" else cells[1].lower().translate(letters).replace("ج", "جَ")

    for path in (NEWS, PROSE):
        text = re.sub(r"(?m)^(# text|\d+-\d+\t).*\n", "", path.read_text())
        text = with_column(with_column(text, "form", form), "lemma", lambda cells: cells[2].lower().translate(letters))
        write(home / path.name, text)
    return {"train": home / NEWS.name, "test": home / PROSE.name, "systems": "lookup", "tasks": "pos,lemma"}


def study(home):
    return {"scenario": write(home / "study.toml", STUDY)}


def failed(home, systems="failing"):
    return {"corpus": NEWS, "plugins": [write(home / "failing.py", FAILING)], "systems": systems, "tasks": "pos"}


def partly_failed(home):
    return failed(home, "failing,lookup")


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    """Makes each of the runs above when it is first asked for."""
    home = tmp_path_factory.mktemp("pages")

    def folder(settings):
        out = home / settings.__name__ / "run"
        if not out.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("EVALKIT_HOME", str(home))
                evalkit.run(**settings(out.parent), out=out, jobs=1)
        return out

    return folder


def status(page):
    return page.one("#count").text


def fields(page):
    return {name: value for name, value in page.run("return [...new FormData(document.forms[0])]") if value}


def address(page):
    return page.run("return location.hash")


def counted_links(page, section):
    """The first two and the last link of each table, with the number that it shows."""
    return page.run(
        """return [...document.querySelectorAll(arguments[0] + " table")].flatMap((table) => {
            const links = [...table.querySelectorAll("a")];
            return [...links.slice(0, 2), ...links.slice(-1)].map((link) => [link.hash, link.textContent]);
        })""",
        section,
    )


def follow(page, link):
    """The list's heading after a jump to this address."""
    page.run("location.hash = arguments[0]", link)
    return status(page)


@pytest.mark.parametrize("settings", [german, arabic, study, failed, partly_failed])
def test_a_page_fits_a_phone(page, folder_of, settings):
    page.open(folder_of(settings), PHONE)
    page.run("for (const folded of document.querySelectorAll('main details')) folded.open = true")
    page.settle()
    assert page.run("return document.documentElement.scrollWidth") <= PHONE[0]
    assert not page.run("""return [...document.images].filter(
        (image) => !image.naturalWidth || image.getBoundingClientRect().right > innerWidth)""")
    frames = page.run("""return [...document.querySelectorAll(".frame:has(table)")].map((frame) => {
        const [box, label] = [frame.querySelector(".scroll"), frame.querySelector("td.row-label")];
        box.scrollLeft = box.scrollWidth;
        const isHinted = frame.querySelector(".hint").offsetHeight > 0;
        return [box.scrollLeft > 1, isHinted, label.getBoundingClientRect().left - box.getBoundingClientRect().left];
    })""")
    assert any(scrolls for scrolls, _, _ in frames)
    assert all(is_hinted == scrolls and abs(shift) <= 1 for scrolls, is_hinted, shift in frames)


def test_a_figure_that_was_shrunk_for_a_phone_can_be_enlarged(page, folder_of):
    page.open(folder_of(german), PHONE)
    image = page.one("#confusions figure img")
    assert page.box(image)["width"] < PHONE[0]
    page.click(image)
    assert page.box(image)["width"] > 1.5 * PHONE[0] > page.run("return document.documentElement.scrollWidth")


def test_the_contents_stay_in_reach(page, folder_of):
    page.open(folder_of(german), PHONE, "#errors")
    assert page.one("nav summary").text == "Contents Errors in their sentences"
    assert page.box(page.one("nav summary"))["top"] == 0 and page.run("return scrollY") > 5000
    page.one("nav summary").click()
    page.click(page.one("nav [href='#confusions']"))
    assert page.box(page.one("nav details"))["bottom"] - 1 <= page.box(page.one("#confusions h2"))["top"] < 100
    page.open(folder_of(german), address="#errors")
    assert page.one("nav [aria-current]").text == "Errors in their sentences"
    assert 0 < page.box(page.one("nav [href='#confusions']"))["top"] < 900


def test_a_cell_leads_to_as_many_errors_as_it_counts(page, folder_of):
    page.open(folder_of(german))
    links = counted_links(page, "#confusions")
    assert {"word", "difference"} < {name for link, _ in links for name, _ in parse_qsl(link)}
    for link, count in links:
        assert re.fullmatch(f"{count} wrong words?\\.", follow(page, link)), link
    words = evalkit.Run(folder_of(german)).summary.query("task == 'joint'")["words"].iloc[0]
    shares = counted_links(page, "#morphology")
    assert shares
    for link, percent in shares[:3]:
        assert f"{100 * int(follow(page, link).split()[0]) / words:.2f}" == percent


def test_filters_ignore_case_and_outer_spaces_and_match_parts_of_words(page, folder_of):
    errors = evalkit.Run(folder_of(german)).errors.drop_duplicates(["evaluation", "task", "fold", "line"])
    page.open(folder_of(german))
    assert status(page) == f"{len(errors):,} wrong words."
    page.one("[name=word]").send_keys(" DER ")
    assert status(page) == f"{errors['form'].str.lower().str.contains('der').sum()} wrong words."
    assert page.texts("#error-list mark")[0].lower() == "der"
    follow(page, "#errors?" + urlencode({"word": "Ü", "gold": "nn case="}))
    is_wanted = errors["form"].str.contains("[üÜ]") & errors["gold"].str.contains("NN Case=")
    assert is_wanted.any() and status(page) == f"{is_wanted.sum()} wrong words."
    assert follow(page, '#errors?word="der"') == f"{(errors['form'] == 'der').sum()} wrong words."
    assert follow(page, "#errors?word=xyzzy") == "No error matches these filters."


def test_back_reload_and_a_shared_link_keep_the_filters_and_the_list_in_step(page, folder_of):
    def view():
        return address(page), fields(page), status(page), page.texts("#error-list li")

    page.open(folder_of(german), PHONE)
    unfiltered, cell = view(), page.one("#confusions figure .shaded a")
    page.click(cell)
    of_cell = view()
    assert of_cell[2].startswith(f"{cell.text} wrong") and 0 < page.box(page.one("#errors h2"))["top"] < 100
    page.click(page.one("[type=reset]"))
    cleared = view()
    assert cleared == ("#errors", *unfiltered[1:])
    page.one("[name=word]").send_keys("en")
    page.click(page.one("#more"))
    typed = view()
    assert typed[:2] == ("#errors?word=en", {"word": "en"}) and len(typed[3]) > len(unfiltered[3])
    for where, expected in (("refresh", typed), ("back", cleared), ("back", of_cell), ("back", unfiltered)):
        page.go(where)
        assert view() == expected
    assert 0 < page.box(page.one("#confusions figure .shaded a"))["top"] < PHONE[1]
    page.go("forward")
    assert view() == of_cell
    page.click(page.one("#confusions figure .shaded a"))  # to the address that the page has already
    assert 0 < page.box(page.one("#errors h2"))["top"] < 100
    page.open(folder_of(german), PHONE, of_cell[0])
    assert view() == of_cell and 0 < page.box(page.one("#errors h2"))["top"] < 100


def test_an_error_names_its_own_file_and_line(page, folder_of):
    page.open(folder_of(german))
    for comparison, corpus in (("1-lemma", "news"), ("2-pos", "prose")):
        follow(page, f"#errors?comparison={comparison}")
        forms = page.texts("#error-list mark")
        assert forms
        for form, place in zip(forms, page.texts("#error-list .file"), strict=True):
            file, line = place.split(" · ")[1].split(":")
            assert file == f"{corpus}/test.conllu"
            assert (folder_of(german).parent / file).read_text().split("\n")[int(line) - 1].split("\t")[1] == form


def test_a_page_without_room_for_all_errors_says_so_and_serves_every_link(page, folder_of, monkeypatch):
    whole = Path(shutil.copytree(folder_of(german), "copy"), "report.html").read_text()
    packed = len(re.search(r'id="error-data".*?>(.*?)<', whole)[1])
    most_bytes = len(whole.encode()) - packed // 5
    monkeypatch.setattr("evalkit.reports.page.MOST_BYTES", most_bytes)
    evalkit.report("copy")
    assert most_bytes - packed // 3 < Path("copy/report.html").stat().st_size <= most_bytes
    monkeypatch.setattr("evalkit.reports.page.MOST_BYTES", 0)
    evalkit.report("copy")
    page.open("copy")
    assert "This page has room for" in page.one("#errors .warning").text
    headings = [(follow(page, link), count) for link, count in counted_links(page, "#confusions")]
    assert all(re.match(f"([1-9]\\d* of )?{count} wrong word", heading) for heading, count in headings)
    assert any(" of " in heading for heading, _ in headings)
    assert follow(page, "#errors?word=e").startswith("At least")
    assert follow(page, "#errors?word=xyzzy").startswith("No example on this page")


def test_a_study_shows_its_resources_its_sweep_and_what_auto_tried(page, folder_of):
    page.open(folder_of(study))
    assert {"resources", "sweeps", "choices"} < {section.get_attribute("id") for section in page.all("section")}
    errors = evalkit.Run(folder_of(study)).errors["system"].value_counts()
    assert {"auto", "tuned"} < set(errors.index) and any(" without " in system for system in errors.index)
    for system, count in errors.items():
        assert follow(page, "#errors?" + urlencode({"system": system})) == f"{count} wrong words."
        assert fields(page) == {"system": system}


@pytest.mark.parametrize("settings", [failed, partly_failed])
def test_a_failure_is_named_on_the_first_screen(page, folder_of, settings):
    page.open(folder_of(settings), PHONE)
    (warning,) = [element for element in page.all(".warning") if "RuntimeError: no <b>ideas</b>" in element.text]
    assert page.box(warning)["top"] < PHONE[1]
    assert bool(page.all("#error-list li")) == (settings is partly_failed)


def test_right_to_left_text_reads_from_the_right_and_markup_stays_text(page, folder_of):
    page.open(folder_of(arabic), PHONE, "#errors?comparison=1-lemma")
    sentences = page.texts("#error-list .sentence")
    assert all(sentence.strip().startswith(MARKUP) for sentence in sentences) and not page.all("#errors img")
    assert page.run("return getComputedStyle(arguments[0]).direction", page.one("#error-list .sentence")) == "rtl"
    form = next(form for form in page.texts("#error-list mark") if "جَ" in form[1:])
    typed = form[1:].replace("جَ", "ج")
    page.one("[name=word]").send_keys(typed)
    page.go("refresh")
    assert form in page.texts("#error-list mark") and fields(page)["word"] == typed


def test_no_link_leads_to_a_system_without_errors(page):
    noun, verb = ("cat", "cat", "NOUN"), ("runs", "run", "VERB")
    write("train.conllu", conllu([noun, verb], [noun]))
    write("test.conllu", conllu([verb, noun, ("cat", "cat", "ADJ")]))
    evalkit.run(train="train.conllu", test="test.conllu", systems="lookup", tasks="pos,lemma", out="out", jobs=1)
    page.open("out")
    assert page.texts("#accuracy a") == ["66.67"] and "100.00" in page.one("#accuracy").text
