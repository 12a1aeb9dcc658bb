"""Every command, on every real corpus and format that evalkit reads."""

import gzip
from itertools import islice
from pathlib import Path

import pytest
from helpers import write

import evalkit

TREEBANKS = """ar-padt cs-fictree de-gsd de-lit el-gdt en-ewt la-capitularies la-evalatin22 la-lasla la-llct la-perseus
la-proiel sme-giella ta-ttb tr-imst ug-udt wo-wtb""".split()
FILES = {
    "formats/agldt-caesar.xml": [],
    "formats/empirist.vrt": ["--columns", "form,xpos,upos,_,_,lemma"],
    "formats/geste-ed_GarLorrC.tsv": [],
    "formats/geste-ed_GarLorrC.xml": [],
    "formats/geste-transcr_Asprem_C.tsv": [],
    "formats/geste-transcr_Asprem_C.xml": [],
    "formats/lasla-caesar-bg2.conllup.gz": [],
    "formats/lemmatag-cs-cltt.txt": [],
    "formats/proiel-cic-off.xml.gz": [],
    "formats/rub-novelette.conll": [],
    "formats/rub-wikipedia.conll": [],
    "originals/amalarius.conllu.gz": [],
    "originals/capitularies.conllu.gz": [],
    "originals/proiel-caes-gal.conll": [],
    "scoring/cs_pud-gold.conllu.gz": [],
    "scoring/cs_pud-udpipe.conllu.gz": [],
}


def first_sentences(path, name):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return write(name, "".join(islice(lines, 6000)).rpartition("\n\n")[0] + "\n\n")


def through_every_command(cli, corpus, text, options):
    assert "words" in cli("check", corpus, *options).stdout
    cli("run", "--corpus", corpus, "--folds", 1, *options, "--systems", "tnt,lemmagen", "--out", "out", "--jobs", 1)
    assert evalkit.Run("out").summary["accuracy"].min() > 10 and Path("out/report.pdf").exists()
    cli("train", "lookup", "--train", corpus, *options, "--out", "m")
    cli("tag", "m", text, *options, "-o", "tagged")
    assert (
        "pos" in cli("score", text, "tagged", *(option.replace("form,", f"{text}=form,") for option in options)).stdout
    )


def test_no_corpus_or_format_file_is_left_untried(real):
    found = {path.relative_to(real).as_posix() for path in real.glob("*/*") if path.name != "expected.txt"}
    assert {name for name in found if name.partition("/")[0] not in TREEBANKS} == set(FILES)


@pytest.mark.parametrize("name", TREEBANKS)
def test_treebanks(cli, real, name):
    files = [first_sentences(path, f"c/{path.stem}") for path in sorted((real / name).iterdir())]
    through_every_command(cli, "c", files[0], [])


@pytest.mark.parametrize("name", FILES)
def test_other_files(cli, real, name):
    path = first_sentences(real / name, "a.conllu") if name.endswith(".conllu.gz") else real / name
    through_every_command(cli, path, path, FILES[name])


@pytest.mark.parametrize("name", ["la-perseus", "cs-fictree", "ar-padt"])
def test_check_on_whole_positional_tagsets(real, name):
    assert evalkit.check(real / name).is_readable
