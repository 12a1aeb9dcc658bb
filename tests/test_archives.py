"""Compressed files, zip archives, and the refusal of files that are no corpora."""

import bz2
import gzip
import io
import lzma
import re
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, conllu, contents, load, run, write

import evalkit
from evalkit.corpora.files import open_output
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.support.errors import InputError

TEXT = conllu([("Häuser", "Haus", "NOUN")])


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": lambda content: zipped({"x/a.conllu": content, "__MACOSX/x/._a.conllu": b"\0", ".DS_Store": b"\0"}),
}


def names(listing):
    return [source.path.relative_to(Path.cwd()).as_posix() for source in listing.sources]


@pytest.mark.parametrize("suffix", PACKERS)
def test_packed_files_are_read_written_and_checked(suffix):
    packed = PACKERS[suffix](TEXT.encode())
    assert load(write(f"c/a.conllu.{suffix}", packed).parent)["lemma"][0] == "Haus"
    with open_output(Path(f"b.conllu.{suffix}"), Path(f"b.conllu.{suffix}")) as stream:
        stream.write(TEXT.encode())
    assert contents(load(f"b.conllu.{suffix}")) == contents(load("c"))
    for number, damaged in enumerate((packed[:-12], TEXT)):
        with pytest.raises(InputError, match=r"cannot be (read|unpacked) .*whole"):
            load(write(f"{number}.conllu.{suffix}", damaged))


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_file_that_unpacks_to_far_more_is_refused(suffix):
    packed = PACKERS[suffix](("# " + "a" * 1000 + "\n").encode() * 9000)
    with pytest.raises(InputError, match="more than 200 times its size"):
        load(write(f"a.conllu.{suffix}", packed))


def test_a_zip_with_one_file_has_that_files_suffix():
    write("c/a.zip", zipped({"words.csv": "a\nb\n"})), write("c/b.zip", zipped({"scan.png": b"\0"}))
    listing = list_sources(Path("c").absolute())
    assert names(listing) == ["c/a.zip"] and "b.zip" in listing.notes[0]
    with open_output(Path("x.zip"), Path("x.zip"), ".csv") as stream:
        stream.write(b"a\n")
    assert zipfile.ZipFile("x.zip").namelist() == ["x.csv"]


def test_a_zip_with_several_files_is_a_folder():
    link = zipfile.ZipInfo("my-test/link.conllu")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {"my-test/train.conllu": TEXT, "my-test/test.conllu.gz": gzip.compress(TEXT.encode()), link: "train.conllu"}
    path = write("c/a.zip", zipped(files | {"__MACOSX/my-test/train.conllu": "", "my-test/README": "Hello"}))
    assert names(list_sources(path, role="train")) == ["c/a.zip/my-test/train.conllu"]
    assert names(list_sources(path, role="test")) == ["c/a.zip/my-test/test.conllu.gz"]
    assert names(list_sources(path.parent)) == names(list_sources(path)) == names(list_sources(path / "my-test"))
    assert "a link in an archive" in " ".join(list_sources(path).notes)
    assert load(path / "my-test/test.conllu.gz")["lemma"][0] == "Haus"
    with pytest.raises(InputError, match="no such file"):
        load(path / "my-test/link.conllu")


def test_members_are_named_in_options_and_errors():
    path = write("a.zip", zipped({"a.conllu": TEXT, "b.conllu": TEXT.encode("latin-1")}))
    with pytest.raises(InputError, match=re.escape(f"--encoding {path}/b.conllu=cp1252")):
        load(path)
    assert load(path, encoding=f"{path}/b.conllu=cp1252").sentences() == [["Häuser"]] * 2
    evalkit.add_corpus("mine", path, encoding=f"{path}/b.conllu=cp1252")
    assert evalkit.check("mine").is_readable


def test_a_zip_through_run_train_tag_and_score(cli):
    content = zipped({"../train.conllu": NEWS.read_text(), "/test.conllu": PROSE.read_text()})
    write("c.zip", content)
    finished = run(corpus="c.zip", tasks="pos")
    assert finished.summary["words"].max() == len(load(PROSE))
    scenario = next(file for file in Path("out").rglob("*.toml") if "c.zip/train.conllu" in file.read_text())
    cli("train", "lookup", "--scenario", scenario, "--out", "m")
    cli("tag", "m", "c.zip", "-o", "tagged", "--review", "review.csv")
    assert not Path("train.conllu").exists()
    assert sorted(file.name for file in Path("tagged").iterdir()) == ["test.conllu", "train.conllu"]
    assert "\ntest.conllu," in Path("review.csv").read_text()
    assert "pos" in cli("score", "c.zip", "tagged").stdout
    assert "replace the input" in cli("tag", "m", "c.zip/test.conllu", "-o", "c.zip", "--force", code=1).stderr
    assert Path("c.zip").read_bytes() == content


def test_archives_that_cannot_be_read():
    plain = zipped({"a.conllu": TEXT, "b.conllu": TEXT}, zipfile.ZIP_STORED)
    encrypted = bytearray(plain)
    encrypted[plain.index(b"PK\x01\x02") + 8] |= 1
    for number, (content, message) in enumerate(
        [
            (bytes(encrypted), "is encrypted"),
            (plain.replace(b"Haus", b"Maus"), "a.conllu: cannot be read (Bad CRC"),
            (zipped({"a.conllu": TEXT}, zipfile.ZIP_BZIP2), "another method than Deflate"),
            (zipped({"a.conllu": TEXT, "../a.conllu": TEXT}), "two files called a.conllu"),
            (zipped({}), "no corpus files"),
        ]
    ):
        with pytest.raises(InputError, match=re.escape(message)):
            load(write(f"c/{number}.zip", content))


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.conllu"))
    return buffer.getvalue()


OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)
FOREIGN = {
    "a PDF document": b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "an RTF document": rb"{\rtf1\ansi Some words.}",
    "a Word document": zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>"}),
    "an OpenDocument file": zipped({"mimetype": "application/vnd.oasis.opendocument.text"}, zipfile.ZIP_STORED),
    "an old Excel workbook": OLD_OFFICE + "Workbook".encode("utf-16-le"),
    "an old Excel or Word file": OLD_OFFICE,
    "an image (Portable Network": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "an image (JPEG": b"\xff\xd8\xff\xe0\0\x10JFIF\0",
    "a file compressed with gzip": gzip.compress(TEXT.encode()),
    "a tar archive": tarred(),
    "a binary file": bytes(range(255, -1, -1)) * 4,
    "an HTML page": b"<!doctype html>\n<title>A page</title>\n<p>Some words.",
    "XML with the root element <graphml>": b"<?xml version='1.0'?>\n<!-- <a> -->\n<graphml><graph/></graphml>",
    "XML with the root element <doc>": b"<doc>\n\t<p>Some words.</p>\n\t<p>And more.</p>\n</doc>\n",
    "XML with the root element <letter>": "<letter>Some words.</letter>".encode("utf-16"),
    "XML with the root element <text>": b'<text id="1">\nSome words stand here.\nAnd more.\n</text>\n',
}


@pytest.mark.parametrize("kind", FOREIGN)
@pytest.mark.parametrize("name", ["a.txt", "a.conllu", "a.csv", "a"])
def test_other_files_are_refused_by_what_they_are(kind, name):
    path = write(f"c/{name}", FOREIGN[kind])
    for options in ({}, {"encoding": "cp1252"}, {"format": "text"}, {"columns": "form,xpos"}):
        with pytest.raises(InputError, match=re.escape(f"{name}: this is {kind}")) as error:
            load(path, **options)
        assert "--encoding" not in str(error.value)
    write("c/good.conllu", TEXT)
    listing = list_sources(path.parent, allow_text=True)
    assert names(listing) == ["c/good.conllu"]
    assert kind in listing.notes[0] and str(path) in listing.notes[0]


def test_standard_input_is_refused_too(cli):
    cli("train", "lookup", "--train", NEWS, "--tasks", "pos", "--out", "m")
    assert "stdin: this is a PDF document" in cli("tag", "m", stdin=FOREIGN["a PDF document"], code=1).stderr
    assert "\tletter\t" in cli("tag", "m", "--format", "stdin=tokens", stdin="<a> letter </a>").stdout


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("start", ["", "BM", "MZ"])
def test_text_in_another_encoding_gets_its_advice(encoding, start):
    path = write("a.txt", f"{start}Häuser\tNN\nstehen\tVVFIN\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    assert load(path, encoding=encoding, columns="form,xpos").sentences() == [[f"{start}Häuser", "stehen"]]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("<et> dixit rex, quod <non> esset verum.\n", "running text"),
        ("<i>Faust</i> is a play, and a long one.\n", "running text"),
        ('{He said} "no": and left, at last.\n', "running text"),
        ("#BOS is what Boston is called, by some.\n", "running text"),
        ("<text id=1>\n<s>\nHäuser\nstehen\n</s>\n</text>\n", "CWB vertical"),
        ('<?xml version="1.0"?>\n<text>\n<s>\nHäuser\tNN\nstehen\tVVFIN\n</s>\n</text>\n', "CWB vertical"),
    ],
)
def test_prose_and_vertical_files_are_not_taken_for_other_formats(text, format):
    assert Source.of(write("a.txt", text), allow_text=True).format.name == format
